"""From what a classifier made of each example to its scores on the whole set. All information is in bits."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np
import scipy.special

CALIBRATION_BINS = 15


class Outcomes(NamedTuple):
    """One value for each example. p(y|x) is the answer of `predict`, and the last four use separate noise."""

    predicted: np.ndarray  # The most probable class
    confidence: np.ndarray  # Its probability
    entropy_bits: np.ndarray  # The entropy of p(·|x)
    log_loss_bits: np.ndarray  # −log p(y|x)
    rate_bits: np.ndarray  # KL(e(Z|x) ‖ r(Z)); NaN for a deterministic model
    residual_bits: np.ndarray  # KL(e(Z|x) ‖ r(Z|y)); NaN unless the prior is conditional
    right_with_one_sample: np.ndarray  # The share of L samples that would be right alone
    loss_at_l_bits: np.ndarray  # −log of the mean of d(y|z) over L samples
    loss_at_m_bits: np.ndarray  # The same with the M samples of training
    vib_loss_bits: np.ndarray  # The mean of −log d(y|z)


@dataclasses.dataclass(frozen=True)
class Scores:
    """A classifier's scores on one set of examples.

    Attributes:
        accuracy: That of `predict`'s answers, as a fraction.
        accuracy_one_sample: The same with a single sample.
        log_loss_bits: The mean of −log p(y|x).
        calibration_error: The mean gap between confidence and accuracy, over 15 equal bins of confidence.
        entropy_bits: The mean entropy of the predictions.
        rate_bits: The mean KL, an upper bound on I(Z;X). None for a deterministic model, which has no such bound.
        label_entropy_bits: H(Y), from the frequencies of the labels.
        j_bits: J(Z;Y), which is H(Y) less the log-loss of L samples drawn for each example.
        j_at_m_bits: J(Z;Y) with the M samples of training, as the paper plots it.
        izy_bits: VIB's lower bound on I(Z;Y), which is never above J(Z;Y).
        residual_bits: With a conditional prior, the mean KL against r(z|y), an upper bound on I(Z;X|Y).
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
    residual_bits: float | None = None

    @classmethod
    def of(cls, outcomes: Outcomes, labels: np.ndarray) -> Scores:
        mean = {name: float(values.mean(dtype=np.float64)) for name, values in outcomes._asdict().items()}
        right = outcomes.predicted == labels
        label_entropy = float(scipy.special.entr(np.bincount(labels) / len(labels)).sum() / np.log(2))
        return cls(
            accuracy=float(right.mean()),
            accuracy_one_sample=mean["right_with_one_sample"],
            log_loss_bits=mean["log_loss_bits"],
            calibration_error=calibration_error(outcomes.confidence, right),
            entropy_bits=mean["entropy_bits"],
            rate_bits=mean_or_none(outcomes.rate_bits),
            label_entropy_bits=label_entropy,
            j_bits=label_entropy - mean["loss_at_l_bits"],
            j_at_m_bits=label_entropy - mean["loss_at_m_bits"],
            izy_bits=label_entropy - mean["vib_loss_bits"],
            residual_bits=mean_or_none(outcomes.residual_bits),
        )

    def named(self, split: str) -> dict[str, Any]:
        """The scores under names such as `test_accuracy`."""
        values = dataclasses.asdict(self)
        if self.residual_bits is None:
            del values["residual_bits"]
        return {f"{split}_{name}": value for name, value in values.items()}


def mean_or_none(values: np.ndarray) -> float | None:
    """None for a quantity that the model doesn't have."""
    return None if np.isnan(values).all() else float(values.mean(dtype=np.float64))


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    bins = np.digitize(confidence, np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1], right=True)
    return float(np.abs(np.bincount(bins, weights=confidence.astype(np.float64) - right)).sum() / len(right))
