"""Scoring the model in a run folder."""

from pathlib import Path
from typing import Any

from vdb_tf.data.of_runs import data_of
from vdb_tf.errors import InputError
from vdb_tf.evaluation import confusion, foreign
from vdb_tf.evaluation.inspection import latent_account, scorer_for
from vdb_tf.evaluation.scorer import Scorer
from vdb_tf.evaluation.scores import Scores
from vdb_tf.model import load_model
from vdb_tf.runs.folder import Run


def evaluate(
    checkpoint_dir: str | Path,
    *,
    dataset: str | None = None,
    ood_dataset: str | None = None,
    data_dir: str | Path | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Scores a run on the test split of its own data, or of `dataset`. The options are those of `Scorer`.

    With `ood_dataset`, it also measures how well the rate and the entropy detect those foreign inputs.
    """
    run = Run.trained(checkpoint_dir)
    examples = data_of(run, data_dir, dataset)
    test, scorer = examples.test, scorer_for(load_model(run.model_path), **options)
    scores = {
        "dataset": examples.name,
        "test_examples": len(test),
        "eval_samples": scorer.eval_samples,
        "seed": scorer.seed,
    }
    if isinstance(scorer, Scorer):
        outcomes = scorer.outcomes(test.images, test.labels)
        scores |= Scores.of(outcomes, test.labels).named("test")
        if ood_dataset:
            scores |= foreign.detection(scorer, outcomes, ood_dataset, examples.input_shape, data_dir)
        scores |= confusion.by_class(test.labels, outcomes.predicted, examples.class_names)
    elif ood_dataset:
        raise InputError(f"ood_dataset: expected none for an autoencoder's run, received {ood_dataset!r}")
    return scores | latent_account(scorer.model, test, **options)
