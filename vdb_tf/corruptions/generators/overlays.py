"""What MNIST-C draws over a 28 × 28 digit."""

import numpy as np
from numpy.random import Generator

_COLUMNS = np.arange(28)
_ROWS = _COLUMNS[:, None]


def stripe(x: np.ndarray) -> np.ndarray:
    """Inverts the left and the right quarter."""
    return np.where(((_COLUMNS < 7) | (_COLUMNS >= 21))[:, None], 1 - x, x)


def dotted_line(x: np.ndarray, rng: Generator) -> np.ndarray:
    """Adds a line from the left edge to the right, in dashes two columns wide."""
    rows = rng.integers(27, size=(len(x), 2))
    line = _polyline(np.broadcast_to([0, 27], rows.shape), rows)
    return x + (line * (_COLUMNS % 4 >= 2))[..., None]


def zigzag(x: np.ndarray, rng: Generator) -> np.ndarray:
    """Adds a zigzag of seven segments, slightly tilted, from column 2 to column 25."""
    start = rng.integers(27, size=(len(x), 1))
    tilt = np.arctan(rng.integers(-5, 5, (len(x), 1)) / 23)
    length = 23 / np.cos(tilt)
    along = np.hstack([np.tile([0, 2, 6, 10, 14, 18, 22], (len(x), 1)), length])
    aside = np.hstack([np.tile([0, 2, -2, 2, -2, 2, -2], (len(x), 1)), -1 / (length - 20)])
    columns = 2 + along * np.cos(tilt) - aside * np.sin(tilt)
    rows = start + along * np.sin(tilt) + aside * np.cos(tilt)
    return x + _polyline(columns, rows)[..., None]


def _polyline(columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The sum (N, 28, 28) of the segments between vertices (N, V) that run from left to right.

    A segment fades with the vertical distance from it, and covers every column that it touches.
    """
    columns, rows = columns[..., None, None], rows[..., None, None]
    left, right = columns[:, :-1], columns[:, 1:]
    height = rows[:, :-1] + (_COLUMNS - left) * np.diff(rows, axis=1) / (right - left)
    ink = 1 + np.log(np.maximum(1 - np.abs(_ROWS - height) / 2.3, 1 / np.e))
    return (ink * ((np.floor(left) <= _COLUMNS) & (np.ceil(right) > _COLUMNS))).sum(axis=1)
