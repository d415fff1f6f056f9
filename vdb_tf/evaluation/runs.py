"""Scoring the model in a run folder."""

import dataclasses
from pathlib import Path
from typing import Any

from vdb_tf import data
from vdb_tf.errors import InputError
from vdb_tf.evaluation.scorer import Scorer
from vdb_tf.model import load_model
from vdb_tf.runs.folder import Run


def data_of(run: Run, data_dir: str | Path | None = None, dataset: str | None = None) -> data.Dataset:
    """The data that a run was trained on, or else `dataset`, which must have the same shape and classes."""
    settings, trained_on = run.settings, run.config["data"]
    examples = data.load_for(dataclasses.replace(settings, dataset=dataset or settings.dataset), data_dir)
    if dataset is None and examples.fingerprint != trained_on["fingerprint"]:
        raise InputError(f"{examples.name} has changed since {run.path} was trained on it")
    for name in ("input_shape", "class_names"):
        if (received := list(getattr(examples, name))) != trained_on[name]:
            raise InputError(f"{run.path} expects the {name} {trained_on[name]}, but {examples.name} has {received}")
    return examples


def evaluate(
    checkpoint_dir: str | Path, *, dataset: str | None = None, data_dir: str | Path | None = None, **options: Any
) -> dict[str, Any]:
    """Scores a run on the test split of its own data, or of `dataset`. The options are those of `Scorer`."""
    run = Run.trained(checkpoint_dir)
    examples = data_of(run, data_dir, dataset)
    scorer = Scorer(load_model(run.model_path), **options)
    return {
        "dataset": examples.name,
        "test_examples": len(examples.test),
        "eval_samples": scorer.eval_samples,
        "seed": scorer.seed,
        **scorer.score(examples.test.images, examples.test.labels).named("test"),
    }
