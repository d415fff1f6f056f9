"""The deficiency of a decoder (Definition 1), which is also a gap between Bayes risks (Proposition 3)."""

import math
from dataclasses import dataclass

from numpy.typing import ArrayLike
from scipy.special import xlogy

from vdb_tf.theory.certificate import MARGIN, TOLERANCE, certify
from vdb_tf.theory.checks import Array, as_channel_pair, as_prior, check_tolerance
from vdb_tf.theory.information import LN2, ratio
from vdb_tf.theory.projection import project


@dataclass(frozen=True, eq=False)
class Deficiency:
    """δ^π(d, κ) of Eq. 1."""

    value: float  # bits, achieved by `encoder`
    error_bound: float  # bits: the true minimum is no further than this from `value`
    encoder: Array  # e(z|x), [X, Z]. The best encoder need not be unique.


@dataclass(frozen=True, eq=False)
class BayesRisks:
    """The least expected log-loss of a learner who sees X, in bits."""

    unrestricted: float  # R = H(Y|X), when she may predict any distribution
    restricted: float  # R_d, when she must predict a mixture of the decoder's rows
    error_bound: float  # on `restricted` and on `gap`
    encoder: Array  # the weights of her best mixtures, [X, Z]
    acts: Array  # the mixtures themselves, q*_x, [X, Y]

    @property
    def gap(self) -> float:
        """ΔR, which Proposition 3 shows to be the deficiency."""
        return max(0.0, self.restricted - self.unrestricted)


def deficiency(decoder: ArrayLike, channel: ArrayLike, prior: ArrayLike, *, tolerance: float = TOLERANCE) -> Deficiency:
    """min over e of D(κ‖d∘e|π), in bits (Definition 1).

    The value is infinite if an x with π(x) > 0 can give a y that no row of the decoder gives.

    Args:
        decoder: d(y|z), [Z, Y]. Each row is a distribution over Y.
        channel: κ(y|x), [X, Y]. Each row is a distribution over Y.
        prior: π(x), [X].
        tolerance: the largest acceptable error bound, in bits.

    Raises:
        NotCertifiedError: if the error can't be proved to be within `tolerance`.
    """
    risks = bayes_risks(decoder, channel, prior, tolerance=tolerance)
    return Deficiency(risks.gap, risks.error_bound, risks.encoder)


def bayes_risks(
    decoder: ArrayLike, channel: ArrayLike, prior: ArrayLike, *, tolerance: float = TOLERANCE
) -> BayesRisks:
    """The two Bayes risks of Proposition 3, in bits. The arguments and errors are those of `deficiency`."""
    d, kappa = as_channel_pair(decoder, channel)
    pi = as_prior(prior, kappa)
    check_tolerance(tolerance)
    encoder, excess = project(d, kappa, MARGIN * tolerance)
    peak = d.max(axis=0)  # Taken out of the mixture, so that a y of probability 1e-320 can't underflow to 0.
    restricted = _log_loss(peak, kappa, pi) + _log_loss(encoder @ ratio(d, peak), kappa, pi)
    error_bound = 0.0 if restricted == math.inf else certify("the deficiency", float(pi @ excess), tolerance)
    return BayesRisks(_log_loss(kappa, kappa, pi), restricted, error_bound, encoder, encoder @ d)


def _log_loss(predictions: Array, channel: Array, prior: Array) -> float:
    """E[−log q_x(y)] in bits, for x ~ π and y ~ κ_x."""
    return abs(float(prior[prior > 0] @ xlogy(channel, predictions).sum(axis=1)[prior > 0])) / LN2
