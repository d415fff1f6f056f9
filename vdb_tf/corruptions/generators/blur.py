"""Corruptions that lose detail: defocus, glass, motion, zoom and pixelation."""

import functools

import numpy as np
from numpy.random import Generator
from scipy import ndimage, sparse

from vdb_tf.corruptions.generators import filters


def defocus(x: np.ndarray, radius: float, sigma: float) -> np.ndarray:
    """Filters with a disc of `radius` below 2, whose rim a 3 × 3 Gaussian has softened.

    The kernel is built in single precision: whether it sums to just over or just under 1 decides the grey
    level of every flat patch.
    """
    disc = (np.hypot(*np.mgrid[-2:3, -2:3]) <= radius).astype(np.float32)
    taps = np.exp(-np.array([1, 0, 1]) / (2 * sigma**2)).astype(np.float32)
    side, centre, _ = (taps / taps.sum(dtype=np.float64)).astype(np.float32)
    kernel = disc / disc.sum()
    for axis in (1, 0):
        kernel = centre * kernel + side * (np.roll(kernel, 1, axis) + np.roll(kernel, -1, axis))
    return ndimage.correlate(x, kernel[None, :, :, None], mode="mirror")


def glass_by_copying(x: np.ndarray, rng: Generator, sigma: float, passes: int) -> np.ndarray:
    """CIFAR-10-C's glass: between two blurs, each pixel copies itself or a neighbour above or to the left."""
    levels = filters.grey_levels(filters.gaussian(x, sigma))
    rows, columns = np.indices(x.shape[1:3])
    moves = (rows >= 2) & (columns >= 2)
    for _ in range(passes):
        up, left = moves * rng.integers(2, size=(2, *x.shape[:3]))
        levels = filters.gather(levels, rows - up, columns - left)
    return filters.gaussian(levels / 255, sigma)


def glass_by_swapping(x: np.ndarray, rng: Generator, sigma: float, passes: int) -> np.ndarray:
    """MNIST-C's glass: between two vertical blurs, half of the pixels swap with such a neighbour.

    Each swap sees the earlier ones, so the pixels are visited in turn, from the last, in all images at once.
    """
    count, height, width, _ = x.shape
    levels = filters.grey_levels(filters.gaussian(x, sigma, axes=(1,))).ravel()
    positions = np.arange(levels.size).reshape(count, height, width)
    scan = positions[:, :1:-1, :1:-1].reshape(count, -1).T
    for _ in range(passes):
        swaps, up, left = rng.integers(2, size=(3, *scan.shape))
        for here, there in zip(scan, scan - swaps * (up * width + left), strict=True):
            levels[here], levels[there] = levels[there], levels[here]
    return filters.gaussian(levels.reshape(x.shape) / 255, sigma, axes=(1,))


def motion(x: np.ndarray, rng: Generator, radius: int, sigma: float) -> np.ndarray:
    """Smears the image leftwards, within 45° of the horizontal."""
    return filters.smear(np.round(x * 255), radius, sigma, rng.uniform(-45, 45, len(x))) / 255


def zoom(x: np.ndarray, count: int) -> np.ndarray:
    """Averages the image with `count` enlargements of it, by 1.00, 1.01 and so on."""
    return (x + filters.apply_matrix(_sum_of_zooms(x.shape[1], count), x)) / (count + 1)


def pixelate(x: np.ndarray, side: int) -> np.ndarray:
    """Shrinks square images to `side` and enlarges them again, both with Pillow's box filter."""
    size = x.shape[1]
    cell = ((np.arange(size) + 0.5) * side / size).astype(int)
    # A cell has one or two members, so their mean is that of its first and last.
    first, last = np.searchsorted(cell, cell), np.searchsorted(cell, cell, side="right") - 1
    levels = np.round(x * 255).astype(np.uint16)
    for axis in (2, 1):
        levels = (levels.take(first, axis) + levels.take(last, axis) + 1) // 2
    return levels / 255


@functools.cache
def _sum_of_zooms(size: int, count: int) -> sparse.csr_array:
    # The step is a hair over 0.01, as in the original. That breaks the tie in the size of the zoom by 1.25.
    return sum(filters.zoom_matrix(size, 1 + step * (1.01 - 1)) for step in range(count))
