"""What a constant answer and a linear model score on the same test split, to show whether a run was worth it."""

import warnings
from typing import Any

import numpy as np
import scipy.stats

from vdb_tf.data import Dataset
from vdb_tf.data.dataset import REGRESSION
from vdb_tf.data.splitting import folds_of
from vdb_tf.evaluation.batching import over_batches
from vdb_tf.evaluation.scorer import BITS
from vdb_tf.model.table_encoding import TableEncoding

MOST_WORK = 20_000_000  # Examples × features × classes. A larger training set is thinned.
STRENGTHS, FOLDS = np.logspace(-3, 2, 6), 3


def baselines(dataset: Dataset) -> dict[str, Any]:
    """For a table or vectors. The linear model gets our encoding of them, and a penalty chosen by cross-validation."""
    encoding = TableEncoding.fitted(dataset.train.images, dataset.columns)
    most = max(2000, MOST_WORK // (encoding.plain_width * max(len(dataset.class_names), 10)))
    train, test = dataset.train.take(dataset.train.canonical_order[:most]), dataset.test
    x, new = (over_batches(lambda batch, rows: encoding(batch), split.images, 10_000) for split in (train, test))
    with warnings.catch_warnings(action="ignore"):  # About convergence, which a rough baseline can do without
        if dataset.task == REGRESSION:
            scores = _for_numbers(x, train.labels, new, test.labels)
        else:
            folds = folds_of(train, FOLDS, is_table=True)
            scores = _for_classes(x, train.labels, folds, new, test.labels, len(dataset.class_names))
    return {f"{name}_test_{score}": float(value) for name, each in scores.items() for score, value in each.items()}


def _for_classes(
    x: np.ndarray, y: np.ndarray, folds: np.ndarray, new: np.ndarray, truth: np.ndarray, classes: int
) -> dict[str, dict[str, Any]]:
    from sklearn.linear_model import LogisticRegression  # It takes a second to import.

    def answers(strength: float | None, taught: Any, asked: np.ndarray) -> np.ndarray:
        counts = np.bincount(y[taught], minlength=classes) + 1e-3
        probabilities = np.tile(counts / counts.sum(), (len(asked), 1))
        if strength and len(asked) and np.count_nonzero(counts > 1) > 1:
            model = LogisticRegression(C=strength).fit(x[taught], y[taught])
            probabilities[:, model.classes_] = model.predict_proba(asked)
        return probabilities

    def bits(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return -np.log2(np.maximum(probabilities[np.arange(len(labels)), labels], 1e-15))

    def held_out_bits(strength: float) -> float:
        return sum(bits(answers(strength, folds != f, x[folds == f]), y[folds == f]).sum() for f in range(FOLDS))

    chosen = {"constant": None, "linear": min(STRENGTHS, key=held_out_bits)}
    given = {name: answers(strength, slice(None), new) for name, strength in chosen.items()}
    return {
        name: {"accuracy": np.mean(each.argmax(axis=1) == truth), "log_loss_bits": bits(each, truth).mean()}
        for name, each in given.items()
    }


def _for_numbers(x: np.ndarray, y: np.ndarray, new: np.ndarray, truth: np.ndarray) -> dict[str, dict[str, Any]]:
    """Their densities are Gaussians with the spread of their errors: the ridge's, when each example is left out."""
    from sklearn.linear_model import RidgeCV

    ridge = RidgeCV(1 / STRENGTHS, alpha_per_target=True).fit(x.astype(np.float64), y)
    given = {
        "constant": (y.mean(axis=0), y.std(axis=0)),
        "linear": (ridge.predict(new).reshape(truth.shape), np.sqrt(-ridge.best_score_)),
    }
    return {
        name: {
            "rmse": np.sqrt(np.mean((mean - truth) ** 2)),
            "log_loss_bits": -BITS * scipy.stats.norm.logpdf(truth, mean, np.maximum(spread, 1e-12)).sum(axis=1).mean(),
        }
        for name, (mean, spread) in given.items()
    }
