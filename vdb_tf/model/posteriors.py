"""The posterior e(z|x): from a linear layer's outputs to a TFP distribution, and from noise to its samples."""

import math
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_probability as tfp
from tensorflow_probability import distributions as tfd

from vdb_tf import checks
from vdb_tf.model import noise

PAPERS_OFFSET = -5.0  # σ starts near softplus(−5) = 0.007, as in Deep VIB.
SCALE_FLOOR = -40.0  # Far below this, σ is zero in float32 and the rate is infinite.


class Diagonal:
    """A Gaussian with K means and K standard deviations, σ = softplus(raw + offset).

    The offset makes σ start near `initial_stddev`. With None, it is the paper's.
    """

    name, stochastic = "diagonal", True

    def __init__(self, latent_dim: int, initial_stddev: float | None = None) -> None:
        self.latent_dim, self.initial_stddev, self.offset = latent_dim, initial_stddev, PAPERS_OFFSET
        if initial_stddev is not None:
            self.offset = math.log(math.expm1(checks.real("initial_stddev", initial_stddev, positive=True, below=100)))

    @property
    def size(self) -> int:
        """The number of parameters."""
        return 2 * self.latent_dim

    def __call__(self, parameters: tf.Tensor) -> tfd.Distribution:
        """[N, size] to a distribution with batch shape [N] and event shape [K]."""
        mean, raw = tf.split(parameters, 2, axis=-1)
        # TFP's layers are Keras 2 layers. This one has no weights, so it is made afresh and never saved.
        layer = tfp.layers.IndependentNormal(
            mean.shape[-1], convert_to_tensor_fn=tfd.Distribution.mean, dtype="float32"
        )
        return layer(tf.concat([mean, self._shifted(raw)], axis=-1)).tensor_distribution

    def epsilon(self, seed: int, use: noise.Use, rows: Any, shape: tuple[int, int], **position: Any) -> tf.Tensor:
        """The noise that `sample` takes: [rows, *shape]."""
        return noise.normal(seed, use, rows, shape, **position)

    def sample(self, posterior: tfd.Distribution, epsilon: tf.Tensor) -> tf.Tensor:
        """The paper's z = f(x, ε) = μ + σε: [N, M, K], for ε of shape [N or 1, M, K]."""
        return posterior.mean()[:, None] + posterior.stddev()[:, None] * epsilon

    def widths(self, posterior: tfd.Distribution) -> tf.Tensor:
        """The standard deviation of each dimension given those before it, [N, K]."""
        return posterior.stddev()

    def as_arrays(self, posterior: tfd.Distribution) -> dict[str, tf.Tensor]:
        """All that there is to it, with a row for each example: the `mean`, and σ or the factor L as the `scale`."""
        return {"mean": posterior.mean(), "scale": posterior.stddev()}

    def from_arrays(self, arrays: dict[str, Any]) -> tfd.Distribution:
        return tfd.Independent(tfd.Normal(arrays["mean"], arrays["scale"]), 1)

    def _shifted(self, raw: tf.Tensor) -> tf.Tensor:
        return tf.maximum(raw + self.offset, SCALE_FLOOR)


class PointMass(Diagonal):
    """The same network with no noise: z is the mean. The deterministic objective uses it."""

    stochastic = False

    def __call__(self, parameters: tf.Tensor) -> tfd.Distribution:
        return tfd.VectorDeterministic(tf.split(parameters, 2, axis=-1)[0])

    def epsilon(self, seed: int, use: noise.Use, rows: Any, shape: tuple[int, int], **position: Any) -> tf.Tensor:
        """One sample of zeros, however many are asked for."""
        return tf.zeros([rows, 1, self.latent_dim])

    def as_arrays(self, posterior: tfd.Distribution) -> dict[str, tf.Tensor]:
        return {"mean": posterior.mean()}

    def from_arrays(self, arrays: dict[str, Any]) -> tfd.Distribution:
        return tfd.VectorDeterministic(arrays["mean"])


class FullCovariance(Diagonal):
    """A Gaussian with the covariance LLᵀ. Each row of L is its σ times that row of a unit triangular matrix."""

    name = "full"

    def __init__(self, latent_dim: int, initial_stddev: float | None = None) -> None:
        super().__init__(checks.integer("latent_dim of a full posterior", latent_dim, maximum=256), initial_stddev)

    @property
    def size(self) -> int:
        return self.latent_dim * (self.latent_dim + 3) // 2

    def __call__(self, parameters: tf.Tensor) -> tfd.Distribution:
        k = self.latent_dim
        mean, raw, below = tf.split(parameters, [k, k, -1], axis=-1)
        places = np.zeros((k, k), np.int32)  # Into a zero and then the values below the diagonal
        places[np.tril_indices(k, -1)] = 1 + np.arange(k * (k - 1) // 2)
        unit = tf.eye(k) + tf.gather(tf.pad(below / math.sqrt(k), [[0, 0], [1, 0]]), places, axis=1)
        return tfd.MultivariateNormalTriL(mean, tf.nn.softplus(self._shifted(raw))[..., None] * unit)

    def sample(self, posterior: tfd.Distribution, epsilon: tf.Tensor) -> tf.Tensor:
        """z = μ + Lε."""
        return posterior.mean()[:, None] + tf.matmul(epsilon, posterior.scale_tril, transpose_b=True)

    def widths(self, posterior: tfd.Distribution) -> tf.Tensor:
        return tf.linalg.diag_part(posterior.scale_tril)

    def as_arrays(self, posterior: tfd.Distribution) -> dict[str, tf.Tensor]:
        return {"mean": posterior.mean(), "scale": posterior.scale_tril}

    def from_arrays(self, arrays: dict[str, Any]) -> tfd.Distribution:
        return tfd.MultivariateNormalTriL(arrays["mean"], arrays["scale"])


POSTERIORS = {kind.name: kind for kind in (Diagonal, FullCovariance)}


def divergence(posterior: tfd.Distribution, normal: tfd.Normal) -> tf.Tensor:
    """KL(e(Z|x) ‖ independent normals) in nats. The normals are [..., K], and broadcast against [N, K]."""
    if isinstance(posterior, tfd.Independent):
        return tfd.kl_divergence(posterior, tfd.Independent(normal, 1))
    spread = tf.reduce_sum(tf.square(posterior.scale_tril), axis=-1) / (2 * normal.variance())
    return tf.reduce_sum(spread - normal.log_prob(posterior.mean()), axis=-1) - posterior.entropy()
