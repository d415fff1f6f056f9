"""Dense layers, softmaxes and Gaussians in whole numbers. A real number v is held as v × 2¹⁴.

Every constant and every rounding here is part of the file format: to change one is to make a new version of it.
"""

import decimal
import functools

import numpy as np

from vdb_tf.errors import InputError

BITS = 14
ONE = 2**BITS
TOTAL = 2**24  # The counts of a distribution sum to this.
GRID = np.arange(-256, 257) * (ONE // 32)  # The values of each dimension of z: −8 to 8, in steps of 1/32


class Dense:
    """x W + b. Whole numbers below 2⁵³ add and multiply exactly in float64, so the order of the sum can't matter.

    Inputs are clipped to `limit`, which keeps every sum within 2⁵². For ordinary weights it stands for millions.
    """

    def __init__(self, kernel: np.ndarray, bias: np.ndarray) -> None:
        self.kernel, self.bias = (np.rint(np.asarray(part).astype(np.float64) * ONE) for part in (kernel, bias))
        reach = (np.abs(self.kernel).sum(axis=0) + np.abs(self.bias)).max()
        if not reach * ONE < 2**52:
            raise InputError(f"model: expected a unit's weights to sum to under 2^24 in size, received {reach / ONE:g}")
        self.limit = 2**52 // (int(reach) + 1)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        sums = np.clip(x, -self.limit, self.limit).astype(np.float64) @ self.kernel + self.bias * ONE
        return sums.astype(np.int64) >> BITS


def softmax(logits: np.ndarray) -> np.ndarray:
    """Counts along the last axis that sum to `TOTAL`. None is zero, so any symbol can be coded."""
    below_largest = (logits.max(axis=-1, keepdims=True) - logits) >> (BITS - 7)
    cumulative = _exponentials().take(below_largest, mode="clip").cumsum(axis=-1)
    shares = cumulative * (TOTAL - logits.shape[-1]) // cumulative[..., -1:]
    return np.diff(shares, prepend=0) + 1


def gaussian_logits(mean: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """−((z − μ)/σ)²/2 at each point of the grid, from μ and 1/σ: [K] and [K] to [K, 513]."""
    standard = (GRID - np.clip(mean, GRID[0], GRID[-1])[:, None]) * precision[:, None] >> BITS
    return -(standard * standard >> (BITS + 1))


def precision(raw: np.ndarray) -> np.ndarray:
    """1/σ for the encoder's σ = softplus(raw − 5), with raw rounded to a multiple of 1/64 from −1 to 11."""
    return _precisions().take((raw + ONE + ONE // 128) >> (BITS - 6), mode="clip")


# Unlike a processor's, `decimal`'s exp and ln are correctly rounded. So these tables are the same everywhere.
_DECIMAL = decimal.Context(prec=30, rounding=decimal.ROUND_HALF_EVEN, traps=[])


@functools.cache
def _exponentials() -> np.ndarray:
    """2²⁸ exp(−i/128), until it rounds to zero."""
    with decimal.localcontext(_DECIMAL):
        return np.array([round(2**28 * (decimal.Decimal(-i) / 128).exp()) for i in range(21 * 128)], np.int64)


@functools.cache
def _precisions() -> np.ndarray:
    with decimal.localcontext(_DECIMAL):
        return np.array([round(ONE / (1 + (decimal.Decimal(i) / 64).exp()).ln()) for i in range(-384, 385)], np.int64)
