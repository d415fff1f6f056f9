"""The posteriors of many examples as plain arrays, and mixtures that are fitted to them. Logarithms are natural."""

import dataclasses
import math
from typing import Any, Self

import numpy as np
import scipy.special
import tensorflow as tf

from vdb_tf import checks
from vdb_tf.errors import InputError
from vdb_tf.evaluation.batching import compiled, over_batches
from vdb_tf.evaluation.encoded import posterior_of
from vdb_tf.model.bottleneck import Bottleneck
from vdb_tf.model.noise import Use

EM_STEPS = 30


@dataclasses.dataclass(frozen=True, eq=False)
class Gaussians:
    """`mean` is [N, K]. `scale` is the standard deviations, [N, K], or the covariances' Cholesky factors, [N, K, K]."""

    mean: np.ndarray
    scale: np.ndarray

    def __len__(self) -> int:
        return len(self.mean)

    def __getitem__(self, rows: Any) -> Gaussians:
        return Gaussians(self.mean[rows], self.scale[rows])

    @property
    def diagonal(self) -> bool:
        return self.scale.ndim == self.mean.ndim

    @property
    def variance(self) -> np.ndarray:
        """Of each dimension, [N, K]."""
        return np.square(self.scale) if self.diagonal else np.square(self.scale).sum(axis=2)

    @property
    def log_peak(self) -> np.ndarray:
        """The log-density at the mean, [N]."""
        widths = self.scale if self.diagonal else np.diagonal(self.scale, axis1=1, axis2=2)
        return -np.log(widths * math.sqrt(2 * math.pi)).sum(axis=1)

    def divergence(self) -> np.ndarray:
        """The KL of each dimension of diagonal ones from N(0, 1), [N, K]."""
        return (np.square(self.mean) + self.variance - 1) / 2 - np.log(self.scale)

    def sample(self, epsilon: np.ndarray) -> np.ndarray:
        """z = f(x, ε): [N, K] to [N, K]."""
        return self.mean + (self.scale * epsilon if self.diagonal else np.einsum("nij,nj->ni", self.scale, epsilon))

    def coefficients(self) -> np.ndarray:
        """A row for each Gaussian, whose product with a row of `statistics(z)` is its log-density at that z."""
        if self.diagonal:
            quadratic = 1 / self.variance
            linear = quadratic * self.mean
        else:
            whitening = np.linalg.inv(self.scale)
            precision = whitening.mT @ whitening
            rows, columns = np.triu_indices(self.mean.shape[1])
            quadratic = precision[:, rows, columns] * np.where(rows == columns, 1, 2)
            linear = np.einsum("nij,nj->ni", precision, self.mean)
        return np.column_stack([-quadratic / 2, linear, self.log_peak - (linear * self.mean).sum(axis=1) / 2])

    def statistics(self, z: np.ndarray) -> np.ndarray:
        rows, columns = (np.diag_indices if self.diagonal else np.triu_indices)(z.shape[1])
        return np.column_stack([z[:, rows] * z[:, columns], z, np.ones(len(z))])

    def moments(self) -> np.ndarray:
        """The mean of a diagonal Gaussian's `statistics` under each of these, [N, 2K + 1]."""
        return np.column_stack([np.square(self.mean) + self.variance, self.mean, np.ones(len(self))])


@dataclasses.dataclass(frozen=True, eq=False)
class Mixture:
    """Diagonal Gaussians, and their shares."""

    components: Gaussians
    shares: np.ndarray

    @classmethod
    def matching(cls, moments: np.ndarray, members: Any) -> Self:
        """The closest one to the posteriors with these `moments`, if `members`, [N, C], shares them out."""
        sums = members.T @ moments
        sums = sums[sums[:, -1] > 1e-3]
        squares, mean = np.split(sums[:, :-1] / sums[:, -1:], 2, axis=1)
        variance = np.maximum(squares - np.square(mean), 1e-12 * squares)  # Below that, it is rounding error.
        return cls(Gaussians(mean, np.sqrt(variance)), sums[:, -1] / sums[:, -1].sum())

    @classmethod
    def fitted(cls, posteriors: Gaussians, size: int, random: np.random.Generator) -> Self:
        """By expectation-maximisation on whole posteriors rather than samples, from k-means++'s start."""
        moments = posteriors.moments()
        mixture = cls.matching(moments, _scattered(posteriors.mean, size, random))
        for _ in range(EM_STEPS):
            fits = moments @ mixture.components.coefficients().T + np.log(mixture.shares)
            mixture = cls.matching(moments, scipy.special.softmax(fits, axis=1))
        return mixture

    def log_density(self, z: np.ndarray) -> np.ndarray:
        each = self.components.statistics(z) @ self.components.coefficients().T
        return scipy.special.logsumexp(each, axis=1, b=self.shares)


def encode(model: Bottleneck, examples: Any) -> tuple[Gaussians, np.ndarray]:
    """e(z|x) for each example, and its rate against the model's own prior."""
    if not model.stochastic:
        raise InputError(
            "model: expected a stochastic one, received one with the deterministic objective. Its z is a point with "
            "no noise, so it has no finite rate to bound or to send"
        )
    layer = model.encoder.layer

    @compiled
    def of_batch(x: Any, epsilon: tf.Tensor) -> tuple[tf.Tensor, ...]:
        posterior = posterior_of(model, x)
        rate = model.prior.rate(posterior, layer.posterior.sample(posterior, epsilon))
        return *layer.posterior.as_arrays(posterior).values(), rate

    def noise(rows: slice) -> tf.Tensor:
        return layer.epsilon(Use.SCORING, rows.stop - rows.start, 1, first_row=rows.start)

    mean, scale, rate = over_batches(lambda x, rows: of_batch(x, noise(rows)), examples)
    if not (np.isfinite(mean).all() and np.isfinite(scale).all()):
        raise InputError("x: expected inputs for which e(z|x) is finite, received some for which the encoder overflows")
    return Gaussians(mean.astype(np.float64), scale.astype(np.float64)), rate.astype(np.float64)


def generator(model: Bottleneck, seed: int | None) -> np.random.Generator:
    """Noise from the model's seed, or another. It is a stream apart from data that was made with the same seed."""
    return np.random.default_rng([model.seed if seed is None else checks.seed(seed), *b"vdb_tf"])


def _scattered(points: np.ndarray, size: int, random: np.random.Generator) -> np.ndarray:
    """Which of `size` centres is nearest to each point, as one-hot rows. Far points are the likeliest centres."""
    nearest, distance = np.zeros(len(points), int), np.square(points - random.choice(points)).sum(axis=1)
    for number in range(1, size):
        if distance.any():
            to_new = np.square(points - random.choice(points, p=distance / distance.sum())).sum(axis=1)
            nearest[to_new < distance], distance = number, np.minimum(distance, to_new)
    return np.eye(size)[nearest]
