"""How far a mean over seeds can be trusted: its interval, its median, and a mark where one seed decides it."""

import statistics
from collections.abc import Iterable, Sequence

import numpy as np

from vdb_tf.reporting import mce
from vdb_tf.reporting.tables import SPREAD, Entry

BOOTSTRAP_DRAWS = 10_000
FEWEST_FOR_INTERVAL = 2
FEWEST_FOR_MEDIAN = 3  # With fewer, the median is the mean.
LARGE_SHIFT = 0.1


def legend(seeds: int) -> str:
    """Explains the marks that a table has, if its fullest cell has this many seeds."""
    interval = "Brackets hold a 95% bootstrap interval over seeds."
    median = (
        f"From {FEWEST_FOR_MEDIAN} seeds on, parentheses hold the value from the median errors, and * marks one that "
        "moves by over a tenth, or an mCE that crosses 100, when one seed is left out."
    )
    notes = {SPREAD: 0, interval: FEWEST_FOR_INTERVAL, median: FEWEST_FOR_MEDIAN}
    return " ".join(note for note, fewest in notes.items() if seeds >= fewest)


def error_entry(values: Sequence[float]) -> Entry:
    entry = Entry.over_seeds(values)
    if len(values) < FEWEST_FOR_MEDIAN:
        return _with_median(entry, None, False)
    shifted = _shifts(statistics.fmean(values), map(statistics.fmean, _without_each(values)))
    return _with_median(entry, statistics.median(values), shifted)


def mce_entry(whole: float | None, runs: Sequence[mce.Errors], baselines: Sequence[mce.Errors], missing: str) -> Entry:
    """`whole` is the mCE of the mean errors. The seed that is left out may be on either side."""
    interval = mce_interval(runs, baselines) if whole and runs != baselines else None
    low, high = interval or (None, None)
    text = Entry.number(whole, missing=missing).text + (f" [{low:.1f}, {high:.1f}]" if interval else "")
    entry = Entry(text, {"": whole, " low": low, " high": high})
    if whole is None or runs == baselines or max(len(runs), len(baselines)) < FEWEST_FOR_MEDIAN:
        return _with_median(entry, None, False)
    pairs = [
        *((fewer, baselines) for fewer in _without_each(runs)),
        *((runs, fewer) for fewer in _without_each(baselines)),
    ]
    ratios = [ratio for pair in pairs if (ratio := mce.compare(*map(mce.average, pair)).mce) is not None]
    decided = _shifts(whole, ratios) or any((ratio < 100) != (whole < 100) for ratio in ratios)
    return _with_median(entry, mce.compare(_median(runs), _median(baselines)).mce, decided)


def mce_interval(runs: Sequence[mce.Errors], baselines: Sequence[mce.Errors]) -> tuple[float, float] | None:
    """The 95% percentile bootstrap interval of mCE, resampling the seeds of each side. None with a single seed."""
    if min(len(runs), len(baselines)) < FEWEST_FOR_INTERVAL:
        return None
    random = np.random.default_rng(0)

    def resampled(group: Sequence[mce.Errors]) -> np.ndarray:
        totals = np.array([[sum(run.corrupted[name]) for name in runs[0].corrupted] for run in group])
        draws: np.ndarray = random.integers(len(group), size=(BOOTSTRAP_DRAWS, len(group)))
        return totals[draws].mean(axis=1)

    above, below = resampled(runs), resampled(baselines)
    if not below.all():
        return None
    low, high = np.percentile(100 * (above / below).mean(axis=1), [2.5, 97.5])
    return float(low), float(high)


def _median(runs: Sequence[mce.Errors]) -> mce.Errors:
    sets = {name: np.median([run.corrupted[name] for run in runs], axis=0).tolist() for name in runs[0].corrupted}
    return mce.Errors(statistics.median(run.clean for run in runs), sets)


def _without_each[Seed](seeds: Sequence[Seed]) -> list[list[Seed]]:
    return [[*seeds[:index], *seeds[index + 1 :]] for index in range(len(seeds)) if len(seeds) > 1]


def _shifts(whole: float, others: Iterable[float]) -> bool:
    return any(abs(other - whole) > LARGE_SHIFT * whole for other in others)


def _with_median(entry: Entry, median: float | None, decided: bool) -> Entry:
    text = entry.text + ("" if median is None else f" ({median:.2f})") + " *" * decided
    return Entry(text, entry.numbers | {" median": median, " decided by one seed": None if median is None else decided})
