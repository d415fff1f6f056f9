"""One step of a primal-dual interior-point method, for both convex problems of Section III.

The problem is to minimise a convex f(v) over v ≥ 0. Each entry of v has a slack s > 0, the multiplier of its
bound, and the method drives every product v·s to zero at the same pace. Nothing here has to be trusted: the
callers certify the points that they are given.
"""

from collections.abc import Callable

import numpy as np

from vdb_tf.theory.checks import Array

MAX_STEPS = 100
_TO_BOUNDARY = 0.9  # f has logarithms, so its quadratic model fails for steps that end closer to zero.


def advance(point: Array, slack: Array, newton: Callable[[Array], Array]) -> tuple[Array, Array]:
    """Mehrotra's predictor and corrector. The last axis holds a problem; any others index a batch of them.

    Args:
        point: v, positive, [..., N].
        slack: s, positive, [..., N].
        newton: given a vector `pull`, returns the Δv that solves (∇²f + diag(s/v))·Δv = pull − ∇f, within
            the problem's equality constraints if it has any.
    """

    def step_towards(products: Array) -> tuple[Array, Array, Array]:
        d_point = newton(products / point)
        d_slack = (products - slack * d_point) / point - slack
        shrinkage = np.maximum(-d_point / point, -d_slack / slack).max(axis=-1, keepdims=True)
        return d_point, d_slack, _TO_BOUNDARY / np.maximum(shrinkage, _TO_BOUNDARY)

    gap = np.mean(point * slack, axis=-1, keepdims=True)
    d_point, d_slack, length = step_towards(np.zeros_like(point))
    predicted = np.mean((point + length * d_point) * (slack + length * d_slack), axis=-1, keepdims=True)
    d_point, d_slack, length = step_towards(gap * (predicted / gap) ** 2 - length * d_point * d_slack)
    return point + length * d_point, slack + length * d_slack
