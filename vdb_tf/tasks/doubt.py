"""How well a run knows when it may be wrong, and the misfits that calibrate `--coverage`.

They are those of the run's test split, which neither trains nor tunes the model.
"""

from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from vdb_tf import files
from vdb_tf.data import Dataset, Split
from vdb_tf.data.run_data import data_of
from vdb_tf.data.splitting import folds_of
from vdb_tf.errors import InputError
from vdb_tf.evaluation import conformal
from vdb_tf.evaluation.batching import over_batches
from vdb_tf.runs.folder import Run
from vdb_tf.tasks.base import Task

MISFITS = "misfits.npy"


def record_misfits(run: Run, task: Task, model: Any, test: Split) -> None:
    files.write_array(run.path / MISFITS, np.sort(task.misfits(_answers(task, model, test), test.labels)))


def misfits_of(run: Run, task: Task, model: Any, data_dir: str | Path | None = None) -> np.ndarray:
    """For a run that has not stored them, they come from its data."""
    if not (path := run.path / MISFITS).exists():
        test = data_of(run, data_dir).test
        return task.misfits(_answers(task, model, test), test.labels)
    try:
        return np.load(path)
    except (ValueError, EOFError) as error:
        raise InputError(f"{path} is damaged ({error}); remove it, and the run's data will be read instead") from error


def doubt_scores(run: Run, task: Task, model: Any, examples: Dataset, coverage: float | None) -> dict[str, Any]:
    """Its part of `evaluation.json`. No example is scored under a threshold that it helped to set."""
    test, level = examples.test, conformal.USUAL_COVERAGE if coverage is None else coverage
    answers = _answers(task, model, test)
    misfits, limits = task.misfits(answers, test.labels), None
    stored = misfits_of(run, task, model) if (run.path / MISFITS).exists() else None
    if stored is None or _overlap(stored, misfits):
        limits = conformal.crossed_thresholds(misfits, folds_of(test, 2, is_table=True), level)
    elif len(stored) >= conformal.fewest_examples(level):
        limits = np.full(len(test), conformal.threshold(stored, level))
    if limits is None and coverage is not None:
        raise InputError(
            f"coverage: expected one that {len(test)} test examples can both set and check, received {coverage}"
        )
    scores = task.doubt_curves(answers, test.labels)
    if limits is not None:
        widened = task.covering(answers, limits.astype(np.float32)[:, None])
        scores |= {"coverage": level} | task.coverage_scores(
            {k: np.asarray(v) for k, v in widened.items()}, test.labels
        )
    return scores


def _overlap(stored: np.ndarray, misfits: np.ndarray) -> bool:
    """Whether most of the calibrating examples are among these, as they are in the run's own or in grown data."""
    ours = np.sort(misfits)
    nearest = ours[np.minimum(np.searchsorted(ours, stored * (1 - 1e-5)), len(ours) - 1)]
    return bool(np.isclose(nearest, stored, rtol=2e-5, atol=1e-7).mean() > 0.5)


def _answers(task: Task, model: Any, examples: Split) -> dict[str, np.ndarray]:
    def answer(x: tf.Tensor) -> dict[str, tf.Tensor]:
        return task.answers(model, model.predict_terms(x).decoded, task.class_names(model, None))

    compiled = tf.function(answer, reduce_retracing=True, autograph=False) if len(examples) > 2500 else answer
    return over_batches(lambda x, rows: compiled(x), examples.images)
