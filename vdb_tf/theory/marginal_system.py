"""The linear algebra of one Newton step on Eq. 6, which is where its solver spends its time."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from vdb_tf.theory.checks import Array


class MarginalSystem:
    """Finds the force l[y, x] + m[y, z] that moves the two marginals of Q by given amounts.

    A force F moves Q[:, x, z] by (diag(a) + b·bᵀ)·F[:, x, z]. The equations for l then fall into one Y × Y
    block for each x. Those are eliminated, which leaves a single dense system with Y·Z unknowns.

    Args:
        diagonal: a, [Y, X, Z].
        rank_one: b, [Y, X, Z].
        ridge: the fraction by which the system's diagonal is raised. It is singular without that, because
            l[y, :] + c and m[y, :] − c make the same force.
    """

    def __init__(self, diagonal: Array, rank_one: Array, ridge: float) -> None:
        self._diagonal, self._rank_one = diagonal, rank_one
        ny, nx, nz = diagonal.shape
        b = rank_one.transpose(1, 2, 0)
        cells = b[..., :, None] * b[..., None, :]  # [X, Z, Y, Y]
        np.einsum("xzyy->yxz", cells)[...] += diagonal
        factors = np.linalg.cholesky(_with_ridge(cells.sum(axis=1), ridge), upper=True)
        self._whiten = np.linalg.inv(factors).mT  # [X, Y, Y]. Upper factors are inverted without pivoting.
        cross = cells.transpose(0, 2, 1, 3).reshape(nx, ny, nz * ny)
        self._cross = (self._whiten @ cross).reshape(nx * ny, nz * ny)
        schur = -(self._cross.T @ self._cross)
        np.einsum("zizj->zij", schur.reshape(nz, ny, nz, ny))[...] += _with_ridge(cells.sum(axis=0), ridge)
        self._schur = cho_factor(schur.T, overwrite_a=True, check_finite=False)

    def respond(self, force: Array) -> Array:
        """How Q moves under a force, both [Y, X, Z]."""
        return self._diagonal * force + self._rank_one * (self._rank_one * force).sum(axis=0)

    def solve(self, move_yx: Array, move_yz: Array) -> tuple[Array, Array]:
        """l [Y, X] and m [Y, Z], for moves of the same shapes."""
        white = np.einsum("xij,jx->xi", self._whiten, move_yx)
        m = cho_solve(self._schur, move_yz.T.ravel() - white.ravel() @ self._cross, check_finite=False)
        white -= (self._cross @ m).reshape(white.shape)
        return np.einsum("xij,xi->jx", self._whiten, white), m.reshape(move_yz.T.shape).T


def _with_ridge(blocks: Array, ridge: float) -> Array:
    """Makes blocks [N, Y, Y] positive definite, in place. A marginal of zero gets an equation of its own."""
    diagonal = np.einsum("nyy->ny", blocks)  # a view
    diagonal += np.where(diagonal > 0, ridge * diagonal, 1)
    return blocks
