"""The random numbers that sender and receiver share. They are part of the file format, and the same on any machine."""

import functools
import hashlib

import numpy as np
import scipy.special

COUNT = 2**16  # Candidates for each group
WIDTH = 256  # The dimensions of the widest group
QUANTILES, STEPS = 2**16, 2**12  # A normal number is one of so many quantiles, rounded to 1 / STEPS.


@functools.cache
def table() -> np.ndarray:
    """Standard normal numbers, [COUNT, WIDTH]. A group of w dimensions reads the first w columns."""
    # No quantile is near enough to a tie for the last digits of `ndtri` to matter, as a test checks.
    quantiles = np.rint(STEPS * scipy.special.ndtri((np.arange(QUANTILES) + 0.5) / QUANTILES)) / STEPS
    return quantiles.astype(np.float32)[_random(b"table", "<u2", COUNT * WIDTH)].reshape(COUNT, WIDTH)


def keys(salt: int, groups: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """What gives each group candidates of its own: the row that it starts from, and a sign for each dimension."""
    signs = 1 - 2 * (_random(b"signs %d %d" % (salt, width), "u1", groups * width) & 1).astype(np.float32)
    return _random(b"starts %d %d" % (salt, width), "<u2", groups).astype(np.int64), signs.reshape(groups, width)


def at(salt: int, indices: np.ndarray, width: int) -> np.ndarray:
    """The candidate with that index, from 1 to COUNT, for each group of this width: [groups, width]."""
    starts, signs = keys(salt, len(indices), width)
    return signs * table()[(starts + indices - 1) % COUNT, :width]


def _random(name: bytes, kind: str, count: int) -> np.ndarray:
    return np.frombuffer(hashlib.shake_128(b"vdb_tf " + name).digest(count * np.dtype(kind).itemsize), kind)
