"""What one odd seed does to a mean: the median to set beside it, and a mark where that seed decides the cell."""

import statistics
from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np

from vdb_tf.reporting import mce
from vdb_tf.reporting.tables import Entry

FEWEST_SEEDS = 3  # With fewer, the median is the mean.
LARGE_SHIFT = 0.1
NOTE = (
    f"From {FEWEST_SEEDS} seeds on, parentheses hold the value from the median errors, and * marks one that moves "
    "by over a tenth, or an mCE that crosses 100, when one seed is left out."
)

Seed = TypeVar("Seed")


def error_entry(values: Sequence[float]) -> Entry:
    entry = Entry.over_seeds(values)
    if len(values) < FEWEST_SEEDS:
        return _with_median(entry, None, False)
    shifted = _shifts(statistics.fmean(values), map(statistics.fmean, _without_each(values)))
    return _with_median(entry, statistics.median(values), shifted)


def mce_entry(entry: Entry, runs: Sequence[mce.Errors], baselines: Sequence[mce.Errors]) -> Entry:
    """`entry` holds the mCE of the mean errors. The seed that is left out may be on either side."""
    whole = entry.numbers[""]
    if whole is None or runs == baselines or max(len(runs), len(baselines)) < FEWEST_SEEDS:
        return _with_median(entry, None, False)
    pairs = [
        *((fewer, baselines) for fewer in _without_each(runs)),
        *((runs, fewer) for fewer in _without_each(baselines)),
    ]
    ratios = [ratio for pair in pairs if (ratio := mce.compare(*map(mce.average, pair)).mce) is not None]
    decided = _shifts(whole, ratios) or any((ratio < 100) != (whole < 100) for ratio in ratios)
    return _with_median(entry, mce.compare(_median(runs), _median(baselines)).mce, decided)


def _median(runs: Sequence[mce.Errors]) -> mce.Errors:
    sets = {name: np.median([run.corrupted[name] for run in runs], axis=0).tolist() for name in runs[0].corrupted}
    return mce.Errors(statistics.median(run.clean for run in runs), sets)


def _without_each(seeds: Sequence[Seed]) -> list[list[Seed]]:
    return [[*seeds[:index], *seeds[index + 1 :]] for index in range(len(seeds)) if len(seeds) > 1]


def _shifts(whole: float, others: Iterable[float]) -> bool:
    return any(abs(other - whole) > LARGE_SHIFT * whole for other in others)


def _with_median(entry: Entry, median: float | None, decided: bool) -> Entry:
    text = entry.text + ("" if median is None else f" ({median:.2f})") + " *" * decided
    return Entry(text, entry.numbers | {" median": median, " decided by one seed": None if median is None else decided})
