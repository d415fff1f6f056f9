"""A sweep's results as one table."""

import collections
import dataclasses
from collections.abc import Iterable

from vdb_tf.reporting.tables import SPREAD, Entry, Row, Table
from vdb_tf.runs.held_out import held_out_split
from vdb_tf.runs.records import Record

_SCORES = {"Accuracy (%)": ("accuracy", 100), "Rate (bits)": ("rate_bits", 1), "J(Z;Y) (bits)": ("j_bits", 1)}


def summarise(records: Iterable[Record], corruptions: str | None = None) -> Table:
    """A row for each combination of settings, over its seeds, with the mean error on `corruptions` if given."""
    groups = collections.defaultdict(list)
    for record in records:
        groups[dataclasses.replace(record.settings, seed=0)].append(record)
    described = [dataclasses.asdict(settings) for settings in groups]
    varied = [name for name in described[0] if len({settings[name] for settings in described}) > 1]
    rows = [
        {name: str(settings[name]) for name in varied} | _scores(group, corruptions)
        for settings, group in zip(described, groups.values(), strict=True)
    ]
    shared = [f"{name} {described[0][name]}" for name in ("dataset", "epochs", "precision") if name not in varied]
    return Table("The sweep.", f"With {', '.join(shared)}." if shared else "", rows, SPREAD)


def _scores(group: list[Record], corruptions: str | None) -> Row:
    split = held_out_split(group[0].metrics)
    row: Row = {"Split": split, "Seeds": Entry.number(len(group), "d")}
    for label, (name, scale) in _SCORES.items():
        values = [scale * value for record in group if (value := record.metrics.get(f"{split}_{name}")) is not None]
        row[label] = Entry.over_seeds(values) if values else Entry.number(None, missing="n/a")
    if corruptions:
        errors = [100 * record.corruptions["mean_error"] for record in group if record.corruptions]
        row[f"Mean error on {corruptions} corruptions (%)"] = Entry.over_seeds(errors)
    return row
