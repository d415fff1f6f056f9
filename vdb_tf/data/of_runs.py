"""The data that a finished run is scored on."""

import dataclasses
from pathlib import Path

from vdb_tf.data.dataset import Dataset
from vdb_tf.data.sources import load_for
from vdb_tf.errors import InputError
from vdb_tf.runs.folder import Run


def data_of(run: Run, data_dir: str | Path | None = None, dataset: str | None = None) -> Dataset:
    """The data that a run was trained on, or else `dataset`, which must have the same shape and classes."""
    settings, trained_on = run.settings, run.config["data"]
    examples = load_for(dataclasses.replace(settings, dataset=dataset or settings.dataset), data_dir)
    if dataset is None and examples.fingerprint != trained_on["fingerprint"]:
        raise InputError(f"{examples.name} has changed since {run.path} was trained on it")
    for name in ("input_shape", "class_names"):
        if (received := list(getattr(examples, name))) != trained_on[name]:
            raise InputError(f"{run.path} expects the {name} {trained_on[name]}, but {examples.name} has {received}")
    return examples
