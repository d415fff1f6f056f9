"""Descent on the two bottleneck objectives by alternating minimisation, for a batch of B encoders.

Both objectives are a distortion plus β·I(Z;X). They differ in where the logarithm stands: the IB's distortion
(Eq. 12) is the mean over z of D(κ_x‖d_z), and the DB's (Eq. 2) is the divergence of κ_x from the mean of d_z.
Shapes: e(z|x) is [B, X, Z], d(y|z) is [B, Z, Y], and β is [B].
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.special import entr, softmax, wrightomega, xlogy

from vdb_tf.theory.checks import Array
from vdb_tf.theory.information import LN2, normalise

_FLOOR = 1e-100  # under every probability whose logarithm is taken
_ROUND = 10  # steps
_SETTLED = 1e-9  # bits gained in a round


@dataclass(frozen=True, eq=False)
class Objective(ABC):
    channel: Array  # κ(y|x), [X, Y]
    prior: Array  # π(x), [X], positive

    @abstractmethod
    def lossless(self) -> Array:
        """An encoder [X, Z] with no distortion."""

    @abstractmethod
    def decoder(self, e: Array) -> Array:
        """The decoder that goes with each encoder."""

    @abstractmethod
    def log_loss(self, e: Array) -> Array:
        """The distortion plus H(Y|X), in bits, [B]."""

    @abstractmethod
    def step(self, e: Array, beta: Array) -> Array:
        """The best encoder for the decoder and the marginal r(z) of this one. Here β is [B, 1, 1]."""

    def rate(self, e: Array) -> Array:
        """I(Z;X) in bits, [B]."""
        return np.maximum(entr(self.prior @ e).sum(axis=1) - entr(e).sum(axis=2) @ self.prior, 0) / LN2

    def descend(self, e: Array, beta: Array, max_steps: int) -> Array:
        """Improves the encoders in place, each until it settles, and returns their objectives [B]."""
        objective = np.full(len(beta), np.inf)
        moving = np.arange(len(beta))
        for _ in range(max_steps // _ROUND):
            batch, weight, before = e[moving], beta[moving], objective[moving]
            for _ in range(_ROUND):
                batch = np.maximum(self.step(batch, weight[:, None, None]), _FLOOR)
            e[moving], objective[moving] = batch, self.log_loss(batch) + weight * self.rate(batch)
            moving = moving[before - objective[moving] > _SETTLED]
            if not moving.size:
                break
        return objective


class InformationObjective(Objective):
    """Eq. 12, by the IB's self-consistent equations. Tishby's β is the reciprocal of this one."""

    def lossless(self) -> Array:
        return np.eye(len(self.prior))

    def decoder(self, e: Array) -> Array:
        """P(y|z) under Y − X − Z."""
        return np.maximum(normalise((e * self.prior[:, None] + _FLOOR**2).mT @ self.channel), _FLOOR)

    def log_loss(self, e: Array) -> Array:
        return -(e * (self.channel @ np.log2(self.decoder(e)).mT)).sum(axis=2) @ self.prior

    def step(self, e: Array, beta: Array) -> Array:
        fit = self.channel @ np.log(self.decoder(e)).mT
        return softmax(np.log(self.prior @ e)[:, None, :] + fit / beta, axis=2)


class DeficiencyObjective(Objective):
    """Eq. 2 with Z = Y and the identity as decoder, so that d∘e is e.

    That loses nothing: for any e and d, the encoder d∘e has the same distortion, and by data processing no
    greater rate. What is left is convex in e.
    """

    def lossless(self) -> Array:
        return np.maximum(self.channel, _FLOOR)

    def decoder(self, e: Array) -> Array:
        return np.tile(np.eye(e.shape[2]), (len(e), 1, 1))

    def log_loss(self, e: Array) -> Array:
        return -xlogy(self.channel, e).sum(axis=2) @ self.prior / LN2

    def step(self, e: Array, beta: Array) -> Array:
        # The minimiser of −Σ κ·log e + β·D(e‖r) is r·exp(u − λ), where u + log u = λ + log(κ/βr). Newton's
        # method finds the λ that makes it sum to 1, from the value that λ has at a fixed point.
        log_r = np.log(self.prior @ e)[:, None, :]
        offset = np.log(np.maximum(self.channel, _FLOOR) / beta) - log_r
        multiplier = 1 / beta - (e * (np.log(e) - log_r)).sum(axis=2, keepdims=True)
        for _ in range(4):
            u = wrightomega(multiplier + offset)
            log_e = log_r + u - multiplier
            e = softmax(log_e, axis=2)
            log_total = log_e.max(axis=2, keepdims=True) - np.log(e.max(axis=2, keepdims=True))
            multiplier += log_total / (e / (1 + u)).sum(axis=2, keepdims=True)
        return e
