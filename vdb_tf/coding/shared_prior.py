"""The prior that z is sent against: diagonal Gaussians on a grid, of which each input names one.

It is the model's own, which costs nothing, or else one that is fitted to the inputs and goes at the head of the file.
"""

import dataclasses
import math
from typing import Self

import numpy as np
import scipy.sparse

from vdb_tf.coding.numbers import Reader, Writer, require
from vdb_tf.evaluation.gaussians import Gaussians, Mixture
from vdb_tf.model import priors
from vdb_tf.model.bottleneck import Bottleneck

STEPS = 8  # Of σ in an octave, and of the mean in one σ. These two are part of the file format.
LARGEST_EXPONENT = 40 * STEPS

MOST_COMPONENTS, MOST_FITTED = 64, 10_000
OVERHEAD = 1.5  # The bits that relative entropy coding takes for each bit of divergence, roughly


@dataclasses.dataclass(frozen=True, eq=False)
class SharedPrior:
    """Whole numbers, [components, K]: σ is 2 to the power `exponents` / 8, and the mean is σ × `offsets` / 8."""

    exponents: np.ndarray
    offsets: np.ndarray

    @classmethod
    def nearest(cls, mean: np.ndarray, log_stddev: np.ndarray) -> Self:
        """It uses only operations that every processor rounds alike."""
        exponents = np.clip(np.rint(log_stddev * (STEPS / 0.6931471805599453)), -LARGEST_EXPONENT, LARGEST_EXPONENT)
        offsets = np.clip(np.rint(STEPS * mean / _stddev(exponents)), -(2**30), 2**30)
        return cls(exponents.astype(np.int64), offsets.astype(np.int64))

    @classmethod
    def of(cls, model: Bottleneck) -> Self:
        """The components of a learnt mixture. N(0, I) stands for any other prior."""
        if isinstance(prior := model.prior, priors.Mixture):
            return cls.nearest(*(weight.numpy().astype(np.float64) for weight in (prior.means, prior.log_stddevs)))
        return cls.nearest(*np.zeros((2, 1, model.latent_dim)))

    def __len__(self) -> int:
        return len(self.exponents)

    @property
    def components(self) -> Gaussians:
        return Gaussians(_stddev(self.exponents) * self.offsets / STEPS, _stddev(self.exponents))

    def write(self, writer: Writer) -> None:
        usual = np.sort(self.exponents, axis=None)[self.exponents.size // 2 :][:1]
        for values in (usual, self.exponents - usual, self.offsets):
            writer.integers(values.ravel())

    @classmethod
    def read(cls, reader: Reader, shape: tuple[int, int]) -> Self:
        usual, exponents, offsets = (reader.integers(count) for count in (1, math.prod(shape), math.prod(shape)))
        require(np.abs(exponents + usual).max() <= LARGEST_EXPONENT)
        return cls((exponents + usual).reshape(shape), offsets.reshape(shape))

    def nats(self) -> float:
        """The length of its own code."""
        self.write(writer := Writer())
        return 8 * len(bytes(writer)) * math.log(2)


def write(writer: Writer, own: SharedPrior, posteriors: Gaussians, random: np.random.Generator) -> Gaussians:
    """Writes whichever prior should make the file shorter, and each input's component. Returns those components."""
    fitted = _fitted(posteriors, random)
    own_choices, own_nats = _assigned(own.components, posteriors)
    choices, nats = _assigned(fitted.components, posteriors)
    if own_nats <= nats + fitted.nats():
        writer.count(0)
        writer.symbols(own_choices)
        return own.components[own_choices]
    writer.count(len(fitted))
    fitted.write(writer)
    writer.symbols(choices)
    return fitted.components[choices]


def read(reader: Reader, own: SharedPrior, inputs: int) -> Gaussians:
    """The components that `write` returned."""
    require((size := reader.count()) <= MOST_COMPONENTS)
    prior = SharedPrior.read(reader, (size, own.exponents.shape[1])) if size else own
    return prior.components[reader.symbols(inputs, len(prior))]


def _fitted(posteriors: Gaussians, random: np.random.Generator) -> SharedPrior:
    """Starts with many components, and drops the least useful for as long as it saves less than it costs to send."""
    some = posteriors[random.permutation(len(posteriors))[:MOST_FITTED]]
    moments, mixture = some.moments(), Mixture.fitted(some, min(MOST_COMPONENTS, math.ceil(len(some) / 50)), random)
    price = _rounded(mixture).nats() / len(mixture.shares) * len(some) / len(posteriors)
    while True:
        for _ in range(4):
            choices = _costs(mixture, moments).argmin(axis=1)
            members = scipy.sparse.csr_array((np.ones(len(some)), (np.arange(len(some)), choices)))
            mixture = Mixture.matching(moments, members)
        if len(mixture.shares) == 1:
            return _rounded(mixture)
        savings = _savings(mixture, _costs(mixture, moments))
        if savings.min() > price:
            return _rounded(mixture)
        kept = np.arange(len(savings)) != savings.argmin()
        mixture = Mixture(mixture.components[kept], mixture.shares[kept])


def _savings(mixture: Mixture, costs: np.ndarray) -> np.ndarray:
    """How much longer the code would be without each component, whose inputs and share would go to the others."""
    best, second = np.argpartition(costs, 1, axis=1)[:, :2].T
    moved = np.zeros((len(mixture.shares),) * 2)
    np.add.at(moved, (best, second), 1 / len(costs))
    rows = np.arange(len(costs))
    longer = np.bincount(best, costs[rows, second] - costs[rows, best], len(moved))
    grown = mixture.shares + moved
    return longer - len(costs) * (grown * np.log(grown / mixture.shares)).sum(axis=1) + len(costs) * moved.sum(axis=1)


def _assigned(components: Gaussians, posteriors: Gaussians) -> tuple[np.ndarray, float]:
    """The best component for each input, and the length that this gives, less a constant."""
    moments = posteriors.moments()
    shares: np.ndarray = np.ones(len(components))
    for _ in range(4):
        costs = _costs(Mixture(components, shares / shares.sum()), moments)
        shares = np.bincount(costs.argmin(axis=1), minlength=len(components)) + 1e-3
    return costs.argmin(axis=1), float(costs.min(axis=1).sum())


def _costs(mixture: Mixture, moments: np.ndarray) -> np.ndarray:
    """The nats that it takes to name each component and send z against it, less a constant for each input: [N, C]."""
    return moments @ (-OVERHEAD * mixture.components.coefficients().T) - np.log(mixture.shares)


def _rounded(mixture: Mixture) -> SharedPrior:
    return SharedPrior.nearest(mixture.components.mean, np.log(mixture.components.scale))


def _stddev(exponents: np.ndarray) -> np.ndarray:
    """Unlike a power, a square root is correctly rounded everywhere."""
    return np.sqrt(np.sqrt(np.sqrt(np.ldexp(1.0, exponents.astype(np.int32)))))
