"""From what a classifier made of each example to its scores on the whole set. All information is in bits."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np
import scipy.stats

CALIBRATION_BINS = 15


class Outcomes(NamedTuple):
    """One value for each example. p(y|x) is the mean of d(y|z) over L samples of z."""

    predicted: np.ndarray  # The most probable class
    confidence: np.ndarray  # Its probability
    entropy_bits: np.ndarray  # The entropy of p(·|x)
    rate_bits: np.ndarray  # KL(e(Z|x) ‖ r(Z)); NaN for a deterministic model
    right_with_one_sample: np.ndarray  # The share of the L samples that would be right alone
    log_loss_bits: np.ndarray  # −log p(y|x)
    log_loss_at_m_bits: np.ndarray  # The same with the M samples of training
    vib_loss_bits: np.ndarray  # The mean of −log d(y|z)


@dataclasses.dataclass(frozen=True)
class Scores:
    """A classifier's scores on one set of examples.

    Attributes:
        accuracy: With L samples, as a fraction.
        accuracy_one_sample: The same with a single sample.
        log_loss_bits: The mean of −log p(y|x).
        calibration_error: The mean gap between confidence and accuracy, over 15 equal bins of confidence.
        entropy_bits: The mean entropy of the predictions.
        rate_bits: The mean KL, an upper bound on I(Z;X). None for a deterministic model, which has no such bound.
        label_entropy_bits: H(Y), from the frequencies of the labels.
        j_bits: J(Z;Y), which is H(Y) less the log-loss.
        j_at_m_bits: J(Z;Y) with the M samples of training, as the paper plots it.
        izy_bits: VIB's lower bound on I(Z;Y), which is never above J(Z;Y).
    """

    accuracy: float
    accuracy_one_sample: float
    log_loss_bits: float
    calibration_error: float
    entropy_bits: float
    rate_bits: float | None
    label_entropy_bits: float
    j_bits: float
    j_at_m_bits: float
    izy_bits: float

    @classmethod
    def of(cls, outcomes: Outcomes, labels: np.ndarray) -> "Scores":
        mean = {name: float(values.mean(dtype=np.float64)) for name, values in outcomes._asdict().items()}
        right = outcomes.predicted == labels
        label_entropy = float(scipy.stats.entropy(np.bincount(labels), base=2))
        return cls(
            accuracy=float(right.mean()),
            accuracy_one_sample=mean["right_with_one_sample"],
            log_loss_bits=mean["log_loss_bits"],
            calibration_error=calibration_error(outcomes.confidence, right),
            entropy_bits=mean["entropy_bits"],
            rate_bits=None if np.isnan(outcomes.rate_bits).all() else mean["rate_bits"],
            label_entropy_bits=label_entropy,
            j_bits=label_entropy - mean["log_loss_bits"],
            j_at_m_bits=label_entropy - mean["log_loss_at_m_bits"],
            izy_bits=label_entropy - mean["vib_loss_bits"],
        )

    def named(self, split: str) -> dict[str, Any]:
        """The scores under names such as `test_accuracy`."""
        return {f"{split}_{name}": value for name, value in dataclasses.asdict(self).items()}


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    bins = np.digitize(confidence, np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1], right=True)
    return float(np.abs(np.bincount(bins, weights=confidence.astype(np.float64) - right)).sum() / len(right))
