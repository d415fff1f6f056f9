"""The data that a finished run is scored on."""

import contextlib
import dataclasses
import logging
from pathlib import Path

import numpy as np

from vdb_tf.data import sources
from vdb_tf.data.dataset import SPLITS, Dataset, Split
from vdb_tf.data.splitting import Labelled, divide
from vdb_tf.errors import InputError
from vdb_tf.runs.folder import Run

log = logging.getLogger(__name__)


def data_of(run: Run, data_dir: str | Path | None = None, dataset: str | None = None) -> Dataset:
    """The data that a run was trained on, or else `dataset`, with the run's input shape and numbering of classes.

    Other data with no test split is all for testing.
    """
    settings, trained_on = run.settings, run.config["data"]
    own = trained_on.get("location") or settings.dataset
    if dataset is None or _resolved(dataset) == own:
        if Path(own).is_absolute() and not Path(own).exists():
            raise InputError(f"{run.path} was trained on {own}, which is gone; if it has moved, pass --dataset")
        examples = sources.load_for(dataclasses.replace(settings, dataset=own), data_dir)
        if examples.fingerprint != trained_on["fingerprint"]:
            raise InputError(
                f"{examples.name} has changed since {run.path} was trained on it, or that run was given arrays; "
                "name its test data with --dataset"
            )
        return examples
    other = _renumbered(sources.read(dataset, data_dir, tuple(trained_on["input_shape"])), run)
    if "test" not in other.splits and _count(other) == sum(trained_on.get(f"{s}_examples", 0) for s in SPLITS):
        with contextlib.suppress(InputError):  # The run's own data may have moved. Then most of it was trained on.
            if (moved := divide(other, settings.validation_fraction)).fingerprint == trained_on["fingerprint"]:
                return moved
    part = next(name for name in reversed(SPLITS) if name in other.splits)
    test = other.splits[part]
    if part != "test":
        log.warning("%s has no test split, so %d examples are scored, trained on or not.", dataset, len(test))
    return Dataset(other.name, other.source, other.splits.get("train", test), test, other.class_names)


def _resolved(dataset: str) -> str:
    path = sources.path_of(dataset)
    return str(path.resolve()) if path else dataset


def _count(labelled: Labelled) -> int:
    return sum(map(len, labelled.splits.values()))


def _renumbered(other: Labelled, run: Run) -> Labelled:
    known = tuple(run.config["data"]["class_names"])
    if unknown := [name for name in other.class_names if name not in known]:
        raise InputError(f"{other.name}: expected class_names that {run.path} knows, received {unknown[:10]}")
    numbers = np.array([known.index(name) for name in other.class_names], np.int64)
    splits = {name: Split(split.images, numbers[split.labels]) for name, split in other.splits.items()}
    return dataclasses.replace(other, splits=splits, class_names=known)
