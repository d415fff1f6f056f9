"""A bracket on I(Z;X): InfoNCE below it, and above it leave-one-out and two rates. All information is in bits.

Each bound is the mean of log e(z|x) − log m(z), for some m that stands in for the distribution of z over all inputs.
"""

import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np

from vdb_tf.data import Dataset
from vdb_tf.errors import InputError
from vdb_tf.evaluation.gaussians import Gaussians, Mixture, encode, generator
from vdb_tf.evaluation.scorer import BITS
from vdb_tf.model.bottleneck import Bottleneck

MOST_EXAMPLES = 10_000  # The work grows as the square of this.
MOST_PARAMETERS = 2**24  # Of all the posteriors together. Only a large full covariance meets this limit.
MOST_DRAWS = 32  # A small set gets several samples of z for each example.
PAIRS_AT_ONCE = 2**21
COMPONENTS, EXAMPLES_PER_COMPONENT = 64, 50
NEAR_CEILING_BITS = 2.0


class Estimate(NamedTuple):
    """A mean over examples, and its standard error."""

    bits: float
    error_bits: float

    @classmethod
    def of(cls, nats: np.ndarray) -> Estimate:
        return cls(float(BITS * nats.mean()), float(BITS * nats.std(ddof=1) / math.sqrt(len(nats))))


@dataclasses.dataclass(frozen=True)
class Bracket:
    """Bounds on I(Z;X), each of which holds in expectation.

    Attributes:
        examples: n, the number that they were estimated from.
        infonce: The lower bound. Its m is the mean of all n posteriors.
        upper_bounds: By their m: `leave_one_out`, the mean of the other n − 1 posteriors; `mixture`, one fitted on
            training data; and `prior`, the model's own, which gives its rate.
    """

    examples: int
    infonce: Estimate
    upper_bounds: dict[str, Estimate]

    @property
    def lower(self) -> Estimate:
        return self.infonce._replace(bits=max(self.infonce.bits, 0.0))

    @property
    def upper(self) -> Estimate:
        """The least upper bound, unless chance has put it below the lower one."""
        least = min(self.upper_bounds.values())
        return least._replace(bits=max(least.bits, self.lower.bits))

    @property
    def ceiling_bits(self) -> float:
        """log₂ n, which the lower bound can't pass."""
        return math.log2(self.examples)

    @property
    def at_ceiling(self) -> bool:
        """Whether the lower bound is so near its ceiling that it says more about n than about the model."""
        return self.lower.bits > self.ceiling_bits - NEAR_CEILING_BITS

    def named(self, split: str) -> dict[str, Any]:
        """Under names such as `test_izx_lower_bits` and `test_izx_lower_error_bits`."""
        estimates = {"lower": self.lower, "upper": self.upper, **self.upper_bounds}
        values = {f"{name}_{part}": value for name, one in estimates.items() for part, value in one._asdict().items()}
        values |= {"examples": self.examples, "ceiling_bits": self.ceiling_bits, "at_ceiling": self.at_ceiling}
        return {f"{split}_izx_{name}": value for name, value in values.items()}


def bracket(model: Bottleneck, x: Any, training_x: Any = None, *, seed: int | None = None) -> Bracket:
    """Bounds on I(Z;X) in bits, for any stochastic model, where X is distributed as the examples in `x` are.

    Args:
        model: A classifier, a regressor or an autoencoder.
        x: Inputs that it was not trained on, [N, ...]. At most 10,000 are used, drawn at random.
        training_x: Other inputs, [N', ...]. If given, a mixture is fitted to them, for one more upper bound.
        seed: Sets the noise. By default, the model's.

    Returns:
        A `Bracket`, whose `lower` and `upper` each have `bits` and a standard error, `error_bits`. The lower bound
        can't pass log₂ N, and `at_ceiling` says whether it is near that.
    """
    random = generator(model, seed)
    most = min(MOST_EXAMPLES, MOST_PARAMETERS // model.encoder.layer.posterior.size)

    def some(examples: Any) -> Any:
        return examples if len(examples) <= most else examples[np.sort(random.choice(len(examples), most, False))]

    posteriors, rates = encode(model, some(x))
    training = encode(model, some(training_x))[0] if training_x is not None and len(training_x) else None
    found = bracket_of(posteriors, training, random)
    return dataclasses.replace(found, upper_bounds=found.upper_bounds | {"prior": Estimate.of(rates)})


def bracket_of(
    posteriors: Gaussians, training: Gaussians | None, random: np.random.Generator, samples: int = MOST_EXAMPLES
) -> Bracket:
    """The same for any Gaussian channel, from its outputs' distributions at independent inputs.

    Each input gets as many draws of z as bring them to `samples` in all.
    """
    if (count := len(posteriors)) < 2:
        raise InputError(f"x: expected at least two examples, received {count}")
    draws = min(MOST_DRAWS, math.ceil(samples / count))
    epsilon = random.standard_normal((draws, *posteriors.mean.shape))
    z = [posteriors.sample(one) for one in epsilon]
    own = posteriors.log_peak - np.square(epsilon).sum(axis=2) / 2
    coefficients = posteriors.coefficients()
    others = np.stack([_log_sum_of_others(posteriors, coefficients, one) for one in z])
    stand_ins = {"infonce": np.logaddexp(own, others) - math.log(count), "leave_one_out": others - math.log(count - 1)}
    if training is not None:
        mixture = Mixture.fitted(training, min(COMPONENTS, math.ceil(len(training) / EXAMPLES_PER_COMPONENT)), random)
        stand_ins["mixture"] = np.stack([mixture.log_density(one) for one in z])
    bounds = {name: Estimate.of((own - log_m).mean(axis=0)) for name, log_m in stand_ins.items()}
    return Bracket(count, bounds.pop("infonce"), bounds)


def bracket_scores(model: Bottleneck, examples: Dataset, seed: int | None = None, x: Any = None) -> dict[str, Any]:
    """The bracket's part of `evaluation.json`. A deterministic model has none, and nor has a single example.

    `x` is the test examples, if they have been encoded already.
    """
    if not model.stochastic or len(examples.test) < 2:
        return {}
    train, test = examples.train, examples.test
    untested = np.flatnonzero(~np.isin(train.contents, test.contents))  # A mixture must not have seen what it scores.
    return bracket(model, test.images if x is None else x, train.images[untested], seed=seed).named("test")


def _log_sum_of_others(posteriors: Gaussians, coefficients: np.ndarray, z: np.ndarray) -> np.ndarray:
    """log Σ e(zᵢ|xⱼ) over all j but i, for each i. A block of rows is one matrix product."""
    sums = []
    for rows in np.array_split(np.arange(len(z)), math.ceil(len(z) ** 2 / PAIRS_AT_ONCE)):
        block = posteriors.statistics(z[rows]) @ coefficients.T
        block[np.arange(len(rows)), rows] = -np.inf
        block -= (largest := block.max(axis=1, keepdims=True))
        terms = np.maximum(block, -60, dtype=np.float32)  # SciPy's logsumexp takes several times as long.
        sums.append(largest[:, 0] + np.log(np.exp(terms, out=terms).sum(axis=1)))
    return np.concatenate(sums)
