"""Corruptions that move pixels: MNIST-C's affine maps and CIFAR-10-C's elastic transform."""

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy import ndimage

from vdb_tf.corruptions.generators import filters

# The three points, as (column, row), whose displacement defines the elastic transform's affine step.
_ANCHORS = np.array([[26, 26], [26, 6], [6, 6]])


def rotate(x: np.ndarray, rng: Generator, radians: float) -> np.ndarray:
    """Turns each image one way or the other."""
    sin, cos = np.sin(radians) * rng.choice([-1, 1], (len(x), 1, 1)), np.cos(radians)
    return _about_centre(x, cos, -sin, sin, cos)


def shear(x: np.ndarray, rng: Generator, radians: float) -> np.ndarray:
    """Slants each image one way or the other, which also makes it taller by 1 / cos(radians)."""
    sin = np.sin(radians) * rng.choice([-1, 1], (len(x), 1, 1))
    return _about_centre(x, 1, -sin, 0, np.cos(radians))


def scale(x: np.ndarray, factor: float) -> np.ndarray:
    """Resizes the content, with no anti-aliasing."""
    return _about_centre(x, 1 / factor, 0, 0, 1 / factor)


def translate(x: np.ndarray, rng: Generator, pixels: int) -> np.ndarray:
    """Shifts each image along one of the four diagonals."""
    row, column = rng.choice([0, 2 * pixels], (2, len(x)))
    return filters.windows(x, pixels)[np.arange(len(x)), row, column]


def elastic(x: np.ndarray, rng: Generator, strength: float, sigma: float, jitter: float) -> np.ndarray:
    """A random affine map, then a smooth random displacement of each pixel. All parameters are in pixels."""
    count, size = x.shape[:2]
    rows, columns = np.indices((size, size))
    moved = _ANCHORS + rng.uniform(-jitter, jitter, (count, 3, 2))
    inverse = np.linalg.solve(np.dstack([moved, np.ones((count, 3))]), _ANCHORS)
    source = np.einsum("khw,nka->anhw", [columns, rows, np.ones_like(rows)], inverse)
    source_columns, source_rows = _mirror(np.round(source * 32) / 32, size - 1)  # OpenCV's resolution.
    warped = filters.bilinear(x, source_rows, source_columns)

    noise = rng.uniform(-1, 1, (2, count, size, size))
    down, right = strength * ndimage.gaussian_filter(noise, sigma, mode="reflect", truncate=3, axes=(2, 3))
    return filters.bilinear(warped, _fold(rows + down, size - 1), _fold(columns + right, size - 1))


def _about_centre(x: np.ndarray, a: ArrayLike, b: ArrayLike, c: ArrayLike, d: ArrayLike) -> np.ndarray:
    """Reads the pixel (u, v) right of and below the centre from (au + bv, cu + dv), and black outside."""
    size = x.shape[1]
    centre = (size - 1) / 2
    v, u = np.indices((size, size)) - centre
    framed = np.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)])
    rows, columns = ((centre + 1 + offset).clip(0, size + 1) for offset in (u * c + v * d, u * a + v * b))
    return filters.bilinear(framed, rows, columns)


def _mirror(position: np.ndarray, last: int) -> np.ndarray:
    """Reflects positions into [0, last], about its ends."""
    return last - np.abs(position % (2 * last) - last)


def _fold(position: np.ndarray, last: int) -> np.ndarray:
    """SciPy 1.2's "reflect" border, which made CIFAR-10-C. It is irregular within a pixel of the image."""
    return np.select(
        [position <= -1, position < 0, position <= last, position < last + 1],
        [-1 - position, 1 + position, position, 2 * last - position],
        default=2 * last + 1 - position,
    )
