"""The solver of Eq. 1: the reverse I-projection of each row of κ on the convex hull of the rows of d."""

import numpy as np

from vdb_tf.theory import interior_point
from vdb_tf.theory.checks import Array
from vdb_tf.theory.information import LN2, normalise


def project(decoder: Array, channel: Array, goal: float) -> tuple[Array, Array]:
    """An encoder [X, Z], and for each x a bound [X] on how far D(κ_x‖d∘e_x) is above its minimum, in bits.

    Works until each bound is under `goal`, or its steps run out. Outputs that the decoder [Z, Y] never gives
    are left out of the channel [X, Y]: no encoder changes what they cost.
    """
    peak = decoder.max(axis=0)
    decoder = decoder[:, peak > 0] / peak[peak > 0]  # Scaling a column moves the objective by a constant.
    channel = normalise(channel[:, peak > 0])
    weights = np.full((len(channel), len(decoder)), 1 / len(decoder))
    slack = np.ones_like(weights)
    excess = excess_bound(decoder, channel, weights)
    for _ in range(interior_point.MAX_STEPS):
        rows = excess > goal
        if not rows.any():
            break
        weights[rows], slack[rows] = _advance(decoder, channel[rows], weights[rows], slack[rows])
        excess = excess_bound(decoder, channel, normalise(weights))
    return normalise(weights), excess


def excess_bound(decoder: Array, channel: Array, encoder: Array) -> Array:
    """The certificate log max_z Σ_y κ(y|x)·d(y|z)/q(y|x) for q = d∘e, [X], in bits.

    For any other mixture q', Jensen's inequality gives D(κ‖q) − D(κ‖q') = Σ κ·log(q'/q) ≤ log Σ κ·q'/q, and
    that sum is linear in q', so it is largest at a row of d.
    """
    return np.log(((channel / (encoder @ decoder)) @ decoder.T).max(axis=1, initial=1)) / LN2


def _advance(decoder: Array, channel: Array, weights: Array, slack: Array) -> tuple[Array, Array]:
    """A step on f(w) = Σ_z w(z) − Σ_y κ(y)·log (w·d)(y), whose minimiser sums to 1 without being told to."""
    scaled = decoder / (weights @ decoder)[:, None, :]  # [X, Z, Y]
    weighted = scaled * channel[:, None, :]
    gradient = 1 - weighted.sum(axis=2)
    hessian = weighted @ scaled.mT
    diagonal = np.einsum("xzz->xz", hessian)  # a view
    diagonal += slack / weights + 1e-14 * diagonal  # Duplicate rows of d make ∇²f singular.
    return interior_point.advance(
        weights, slack, lambda pull: np.linalg.solve(hessian, (pull - gradient)[..., None])[..., 0]
    )
