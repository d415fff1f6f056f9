"""The random numbers that sender and receiver share. They are part of the file format, and the same on any machine."""

import dataclasses
import functools
import hashlib

import numpy as np
import scipy.special

SIZE = 2**24  # Of the table
QUANTILES, STEPS = 2**16, 2**12  # A normal number is one of so many quantiles, rounded to 1 / STEPS.


@dataclasses.dataclass(frozen=True)
class Candidates:
    """`count` samples of N(0, I) for each group of `width` dimensions. Another `salt` gives others."""

    salt: int
    count: int
    width: int

    @property
    def rows(self) -> np.ndarray:
        """What all the groups' candidates are made of, [count, width]."""
        return table().reshape(self.count, -1)[:, : self.width]

    def keys(self, groups: int) -> tuple[np.ndarray, np.ndarray]:
        """What gives each group candidates of its own: the row that it starts from, and a sign for each dimension."""
        starts = _random(f"starts {self.salt}", "<u4", groups).astype(np.int64) % self.count
        signs = 1 - 2 * (_random(f"signs {self.salt}", "u1", groups * self.width) & 1).astype(np.float32)
        return starts, signs.reshape(groups, self.width)

    def at(self, indices: np.ndarray) -> np.ndarray:
        """Each group's candidate with that index, from 1 to `count`: [groups, width]."""
        starts, signs = self.keys(len(indices))
        return signs * self.rows[(starts + indices - 1) % self.count]


def shuffled(places: np.ndarray, salt: int) -> np.ndarray:
    return places[np.argsort(_random(f"order {salt}", "<u4", len(places)), kind="stable")]


@functools.cache
def table() -> np.ndarray:
    """Standard normal numbers."""
    # No quantile is near enough to a tie for the last digits of `ndtri` to matter, as a test checks.
    quantiles = np.rint(STEPS * scipy.special.ndtri((np.arange(QUANTILES) + 0.5) / QUANTILES)) / STEPS
    return quantiles.astype(np.float32)[_random("table", "<u2", SIZE)]


def _random(name: str, kind: str, count: int) -> np.ndarray:
    return np.frombuffer(hashlib.shake_128(f"vdb_tf {name}".encode()).digest(count * np.dtype(kind).itemsize), kind)
