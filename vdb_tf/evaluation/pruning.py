"""Over-pruning: how much of the rate each dimension of z carries, and which dimensions are in use."""

import dataclasses
import math
from typing import Any

import numpy as np
import tensorflow_probability as tfp

from vdb_tf.errors import InputError
from vdb_tf.model.bottleneck import Bottleneck

INACTIVE_BITS = 0.05  # Each inactive dimension has a lower rate than this,
INACTIVE_SHARE = 0.02  # and all together have at most this share: a rate can be spread thinly and still matter.
COLLAPSED_BITS = 0.1


@dataclasses.dataclass(frozen=True, eq=False)
class Pruning:
    """How an encoder uses its K dimensions on a set of examples.

    Attributes:
        rate_bits: The mean KL of each dimension, [K]. They sum to the rate.
        information_bits: The rate against the diagonal Gaussian that makes it least, rather than against r(z).
            It bounds I(Z;X) more tightly, and is zero for an encoder that ignores x, whatever its rate.
    """

    rate_bits: np.ndarray
    information_bits: float

    @classmethod
    def of(cls, mean: np.ndarray, deviation: np.ndarray) -> "Pruning":
        """From the parameters of e(z|x), each [N, K]."""
        log_deviation, variance = np.log(deviation).mean(axis=0), np.square(deviation).mean(axis=0)
        rate = (np.square(mean).mean(axis=0) + variance - 1) / 2 - log_deviation
        information = np.log(mean.var(axis=0) + variance) / 2 - log_deviation
        return cls(rate / math.log(2), float(information.sum() / math.log(2)))

    @property
    def collapsed(self) -> bool:
        """Whether z says next to nothing about x."""
        return self.information_bits < COLLAPSED_BITS

    @property
    def active(self) -> np.ndarray:
        """Whether each dimension is in use, [K]."""
        rates = self.rate_bits
        up_to_each = np.sort(rates).cumsum()[np.searchsorted(np.sort(rates), rates, side="right") - 1]
        inactive = (rates < INACTIVE_BITS) & (up_to_each <= INACTIVE_SHARE * rates.sum())
        return ~(inactive | self.collapsed)

    @property
    def active_units(self) -> int:
        return int(self.active.sum())

    def drop_inactive(self, posterior: tfp.distributions.Distribution) -> tfp.distributions.Distribution:
        """e(z|x) with r(z) in the inactive dimensions.

        By Pinsker's inequality, this moves predictions by at most √(D/2) in mean total variation, where D is the
        rate of those dimensions in nats.
        """
        mean, deviation = np.where(self.active, posterior.mean(), 0), np.where(self.active, posterior.stddev(), 1)
        return tfp.distributions.Independent(tfp.distributions.Normal(mean, deviation), 1)

    def named(self, split: str) -> dict[str, Any]:
        return {
            "latent_dim": len(self.rate_bits),
            f"{split}_active_units": self.active_units,
            f"{split}_collapsed": self.collapsed,
        }


def pruning(model: Bottleneck, images: np.ndarray, batch_size: int = 250) -> Pruning:
    """The rate of each dimension of z and the active units, for a classifier or an autoencoder."""
    if not model.stochastic:
        raise InputError("model: expected one with a rate, received one with the deterministic objective")
    if not len(images):
        raise InputError("images: expected at least one, received none")
    batches = (model.encode(np.asarray(images[row : row + batch_size])) for row in range(0, len(images), batch_size))
    parameters = np.concatenate([(batch.mean(), batch.stddev()) for batch in batches], axis=1, dtype=np.float64)
    return Pruning.of(*parameters)
