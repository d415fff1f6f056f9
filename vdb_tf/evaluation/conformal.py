"""Split-conformal prediction: from how far off the answers for held-out examples were, to sets and intervals.

A task says what a misfit is. If a new example is exchangeable with the held-out ones, its misfit is at most
`threshold` with a probability of at least the coverage.
"""

import math

import numpy as np

from vdb_tf import checks
from vdb_tf.errors import InputError

USUAL_COVERAGE = 0.9
CURVE_POINTS, RELIABILITY_BINS = 100, 10


def fewest_examples(coverage: float) -> int:
    checks.real("coverage", coverage, positive=True, below=1)
    return math.ceil(coverage / (1 - coverage) - 1e-9)


def threshold(misfits: np.ndarray, coverage: float) -> float:
    """The ⌈(n + 1) · coverage⌉-th smallest of n misfits."""
    if (count := len(misfits)) < fewest_examples(coverage):
        raise InputError(
            f"coverage: expected at most {math.floor(1000 * count / (count + 1)) / 1000}, since {count} held-out "
            f"examples calibrate it; received {coverage}"
        )
    return float(np.sort(misfits)[math.ceil((count + 1) * coverage - 1e-9) - 1])


def crossed_thresholds(misfits: np.ndarray, halves: np.ndarray, coverage: float) -> np.ndarray | None:
    """For each example, the threshold that the other half of the examples gives. None if a half is too small."""
    if min(np.bincount(halves, minlength=2)) < fewest_examples(coverage):
        return None
    return np.array([threshold(misfits[halves != half], coverage) for half in (0, 1)])[halves]


def error_by_share(doubt: np.ndarray, errors: np.ndarray) -> dict[str, list[float]]:
    """The mean error among the examples that are answered, when the most doubtful ones are not."""
    means = np.cumsum(errors[np.argsort(doubt, kind="stable")], dtype=np.float64) / np.arange(1, len(errors) + 1)
    counts = np.unique(np.ceil(np.linspace(0, len(errors), CURVE_POINTS + 1)[1:]).astype(int))
    return {"share": (counts / len(errors)).tolist(), "error": means[counts - 1].tolist()}


def reliability(confidence: np.ndarray, right: np.ndarray) -> dict[str, list[float]]:
    """The mean confidence and the accuracy in bins of equally many examples."""
    bins = np.array_split(np.argsort(confidence, kind="stable"), max(1, min(RELIABILITY_BINS, len(right) // 10)))
    return {
        "stated": [float(confidence[rows].mean()) for rows in bins],
        "observed": [float(right[rows].mean()) for rows in bins],
    }
