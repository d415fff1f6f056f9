"""A sweep's results as one table."""

import collections
import dataclasses
from collections.abc import Iterable

from vdb_tf.reporting.tables import SPREAD, Entry, Row, Table
from vdb_tf.runs.held_out import held_out_split
from vdb_tf.runs.records import Record

# By their names in a run's metrics: the header, the scale and the format.
_COLUMNS = {
    "accuracy": ("Accuracy (%)", 100, ".2f"),
    "rmse": ("RMSE", 1, ".4g"),
    "log_loss_bits": ("Log-loss (bits)", 1, ".3f"),
    "negative_elbo_bits_per_pixel": ("Negative ELBO (bits per pixel)", 1, ".4f"),
    "rate_bits": ("Rate (bits)", 1, ".2f"),
    "j_bits": ("J(Z;Y) (bits)", 1, ".2f"),
}
_OF_CLASSES = ("accuracy", "rate_bits", "j_bits")
_OF_OTHER_TASKS = (("rmse", "log_loss_bits", "rate_bits"), ("negative_elbo_bits_per_pixel", "rate_bits"))


def summarise(records: Iterable[Record], corruptions: str | None = None) -> Table:
    """A row for each choice of settings and data, over its seeds, with the mean error on `corruptions` if given."""
    groups = collections.defaultdict(list)
    for record in records:
        groups[dataclasses.replace(record.settings, seed=0), record.fingerprint].append(record)
    described = [dataclasses.asdict(settings) for settings, _ in groups]
    varied = [name for name in described[0] if len({str(settings[name]) for settings in described}) > 1]
    data_varies = len({settings for settings, _ in groups}) < len(groups)
    shown = [name for name in _COLUMNS if any(name in _scores_of(group) for group in groups.values())]
    rows = [
        {name: _setting(settings[name]) for name in varied}
        | ({"Data": group[0].fingerprint[:8]} if data_varies else {})
        | _row(group, shown, corruptions)
        for settings, group in zip(described, groups.values(), strict=True)
    ]
    shared = [f"{name} {described[0][name]}" for name in ("dataset", "epochs", "precision") if name not in varied]
    return Table("The sweep.", f"With {', '.join(shared)}." if shared else "", rows, SPREAD)


def _setting(value: object) -> Entry | str:
    return Entry(str(value), {"": value}) if isinstance(value, int | float) else str(value)


def _scores_of(group: list[Record]) -> tuple[str, ...]:
    """The scores that suit these runs' task, which is known by the first of them."""
    keys = {key for record in group for key in record.metrics}
    return next((names for names in _OF_OTHER_TASKS if f"{held_out_split(keys)}_{names[0]}" in keys), _OF_CLASSES)


def _row(group: list[Record], shown: list[str], corruptions: str | None) -> Row:
    split, own = held_out_split(group[0].metrics), _scores_of(group)
    row: Row = {"Split": split, "Seeds": Entry.number(len(group), "d")}
    for name in shown:
        label, scale, style = _COLUMNS[name]
        scores = [record.metrics[f"{split}_{name}"] for record in group if name in own]
        values = [scale * score for score in scores if score is not None]
        row[label] = Entry.over_seeds(values, style) if values else Entry.number(None, missing="n/a")
    if corruptions:
        errors = [100 * record.corruptions["mean_error"] for record in group if record.corruptions]
        row[f"Mean error on {corruptions} corruptions (%)"] = Entry.over_seeds(errors)
    return row
