"""Over-pruning: how much of the rate each dimension of z carries, and which dimensions are in use."""

import dataclasses
import math
from typing import Any

import numpy as np

from vdb_tf.errors import InputError
from vdb_tf.evaluation.batching import over_batches
from vdb_tf.evaluation.encoded import posterior_of
from vdb_tf.model.bottleneck import Bottleneck
from vdb_tf.model.priors import Standard

INACTIVE_BITS = 0.05  # Each inactive dimension has a lower rate than this,
INACTIVE_SHARE = 0.02  # and all together have at most this share: a rate can be spread thinly and still matter.
COLLAPSED_BITS = 0.1


@dataclasses.dataclass(frozen=True, eq=False)
class Pruning:
    """How an encoder uses its K dimensions on a set of examples.

    Attributes:
        rate_bits: The mean KL of each dimension, [K]. With the standard prior and a diagonal posterior they
            sum to the rate. A learnt prior doesn't split by dimension, so there the Gaussian below stands in for it.
        information_bits: The rate against the diagonal Gaussian that makes it least, rather than against r(z).
            It bounds I(Z;X) more tightly, and is zero for an encoder that ignores x, whatever its rate.
    """

    rate_bits: np.ndarray
    information_bits: float

    @classmethod
    def of(cls, mean: np.ndarray, deviation: np.ndarray, standard: bool = True) -> Pruning:
        """From the marginals of e(z|x), each [N, K], and whether the prior is the standard one."""
        log_deviation, variance = np.log(deviation).mean(axis=0), np.square(deviation).mean(axis=0)
        rate = (np.square(mean).mean(axis=0) + variance - 1) / 2 - log_deviation
        information = np.log(mean.var(axis=0) + variance) / 2 - log_deviation
        return cls((rate if standard else information) / math.log(2), float(information.sum() / math.log(2)))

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

    def named(self, split: str) -> dict[str, Any]:
        return {
            "latent_dim": len(self.rate_bits),
            f"{split}_active_units": self.active_units,
            f"{split}_collapsed": self.collapsed,
        }


def pruning(model: Bottleneck, images: np.ndarray, batch_size: int = 250) -> Pruning:
    """The rate of each dimension of z and the active units, for any of the models."""
    if not model.stochastic:
        raise InputError("model: expected one with a rate, received one with the deterministic objective")

    def marginals(x: Any, rows: slice) -> tuple[Any, Any]:
        posterior = posterior_of(model, x)
        return posterior.mean(), posterior.stddev()

    mean, deviation = (values.astype(np.float64) for values in over_batches(marginals, images, batch_size))
    return Pruning.of(mean, deviation, isinstance(model.prior, Standard))
