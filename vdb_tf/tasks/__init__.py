"""What a run learns: classes, real numbers, or its images. A task supplies the model, the scores and the answers."""

from pathlib import Path
from typing import Any

from vdb_tf.data.run_data import data_of
from vdb_tf.errors import InputError
from vdb_tf.evaluation import conformal, information
from vdb_tf.evaluation.pruning import pruning
from vdb_tf.model import load_model
from vdb_tf.reporting.evaluation import checked_folder, write_evaluation
from vdb_tf.runs.folder import Run
from vdb_tf.tasks.base import Task
from vdb_tf.tasks.classification import Classification
from vdb_tf.tasks.doubt import doubt_scores
from vdb_tf.tasks.reconstruction import Reconstruction
from vdb_tf.tasks.regression import Regression

TASKS: dict[str, Task] = {
    "classification": Classification(),
    "regression": Regression(),
    "reconstruction": Reconstruction(),
}


def task_of(model: object) -> Task:
    for task in TASKS.values():
        if isinstance(model, task.model):
            return task
    kinds = ", ".join(task.model.__name__ for task in TASKS.values())
    raise InputError(f"model: expected one of {kinds}; received {type(model).__name__}")


def score(model: Any, images: Any, labels: Any = None, **options: Any) -> Any:
    """A model's scores on these examples. The options are `eval_samples` (L), `seed` and `batch_size`."""
    return task_of(model).scorer(model, **options).score(images, labels)


def evaluate(
    checkpoint_dir: str | Path,
    *,
    dataset: str | None = None,
    ood_dataset: str | None = None,
    data_dir: str | Path | None = None,
    output_dir: str | Path | None = None,
    coverage: float | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Scores a run on the test split of its own data, or of `dataset`. The options are those of `score`.

    With `ood_dataset`, it also measures how well the rate and the entropy detect those foreign inputs.
    Sets and intervals are scored at `coverage`, by default 0.9. `output_dir` gets `evaluation.json` and figures.
    """
    if coverage is not None:
        conformal.fewest_examples(coverage)
    run, folder = Run.trained(checkpoint_dir), checked_folder(output_dir) if output_dir else None
    examples, model = data_of(run, data_dir, dataset), load_model(run.model_path)
    task = task_of(model)
    scorer = task.scorer(model, **options)
    scores = {
        "dataset": examples.name,
        "test_examples": len(examples.test),
        "eval_samples": scorer.eval_samples,
        "seed": scorer.seed,
    }
    if ood_dataset:
        scores |= task.detection(scorer, examples, ood_dataset, data_dir)
    scores |= task.evaluation(scorer, examples)
    if task.takes_backbone:
        scores |= doubt_scores(run, task, model, examples, coverage)
    scores |= information.bracket_scores(model, examples, scorer.seed)
    if model.stochastic:
        usage = pruning(model, examples.test.images)
        scores |= usage.named("test") | {"rate_bits_by_dimension": usage.rate_bits.tolist()}
    if folder:
        write_evaluation(scores, folder)
    return scores
