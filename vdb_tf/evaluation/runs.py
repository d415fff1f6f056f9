"""Scoring the model in a run folder."""

from pathlib import Path
from typing import Any

from vdb_tf import data
from vdb_tf.errors import InputError
from vdb_tf.evaluation.scorer import Scorer
from vdb_tf.model import load_model
from vdb_tf.runs.folder import Run


def evaluate(
    checkpoint_dir: str | Path,
    *,
    dataset: str | None = None,
    data_dir: str | Path | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Scores a run on the test split of its own data, or of `dataset`. The options are those of `Scorer`."""
    run = Run.trained(checkpoint_dir)
    examples = data.load(dataset or run.settings.dataset, data_dir)
    trained_on = run.config["data"]
    if dataset is None and examples.fingerprint != trained_on["fingerprint"]:
        raise InputError(
            f"{examples.name} has changed since {run.path} was trained; to score on it anyway, give --dataset"
        )
    for name in ("input_shape", "class_names"):
        if (received := list(getattr(examples, name))) != trained_on[name]:
            raise InputError(f"{run.path} expects the {name} {trained_on[name]}, but {examples.name} has {received}")
    scorer = Scorer(load_model(run.model_path), **options)
    return {
        "dataset": examples.name,
        "test_examples": len(examples.test),
        "eval_samples": scorer.eval_samples,
        "seed": scorer.seed,
        **scorer.score(examples.test.images, examples.test.labels).named("test"),
    }
