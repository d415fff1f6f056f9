"""Canny's edge detector, in the two variants that the benchmarks use, and distances to the edges."""

import itertools
import math

import numpy as np
from scipy import ndimage

from vdb_tf.corruptions.generators import filters

# The cost of a chamfer step, by its squared length: along an axis, diagonal, and a knight's move.
_STEP_COSTS = {1: 1.0, 2: 1.4, 5: 2.1969}


def canny(x: np.ndarray) -> np.ndarray:
    """White edges on black, as scikit-image finds them by default in grey images (N, H, W, 1)."""
    grey = x[..., 0]
    blurred, coverage = (
        ndimage.gaussian_filter(image, 1, mode="constant", axes=(1, 2)) for image in (grey, np.ones_like(grey[:1]))
    )
    down, right = _sobel(blurred / (coverage + np.finfo(float).eps))
    magnitude = np.hypot(down, right)

    # A ridge is no lower than the magnitude one pixel along the gradient, either way.
    around, falling = filters.windows(magnitude, 1), down * right > 0
    steep = np.abs(down) > np.abs(right)
    smaller, larger = np.minimum(np.abs(down), np.abs(right)), np.maximum(np.abs(down), np.abs(right))
    slant = np.divide(smaller, larger, out=np.zeros_like(larger), where=larger > 0)
    ridge = np.pad(np.ones_like(grey[0, 2:, 2:], bool), 1)
    for ahead, behind in [(2, 0), (0, 2)]:
        beside = np.where(falling, around[:, 1, ahead], around[:, 1, behind])
        axial = np.where(steep, around[:, ahead, 1], beside)
        diagonal = np.where(falling, around[:, ahead, ahead], around[:, ahead, behind])
        ridge = ridge & (diagonal * slant + axial * (1 - slant) <= magnitude)
    return _hysteresis(ridge & (magnitude >= 0.1), magnitude >= 0.2)[..., None].astype(float)


def coarse_canny(levels: np.ndarray, low: float, high: float) -> np.ndarray:
    """OpenCV's edges of grey levels (N, H, W), as a mask: no blur, the L1 norm and only four directions."""
    down, right = _sobel(levels)
    magnitude = np.abs(down) + np.abs(right)
    around, tangent = filters.windows(magnitude, 1), math.tan(math.pi / 8)
    ridge = np.select(
        [np.abs(down) < tangent * np.abs(right), np.abs(right) < tangent * np.abs(down), down * right > 0],
        [
            (magnitude > around[:, 1, 0]) & (magnitude >= around[:, 1, 2]),
            (magnitude > around[:, 0, 1]) & (magnitude >= around[:, 2, 1]),
            (magnitude > around[:, 0, 0]) & (magnitude > around[:, 2, 2]),
        ],
        default=(magnitude > around[:, 0, 2]) & (magnitude > around[:, 2, 0]),
    )
    return _hysteresis(ridge & (magnitude > low), magnitude > high)


def chamfer_distance(edges: np.ndarray, limit: float) -> np.ndarray:
    """Each pixel's distance to the nearest edge in a mask (N, H, W), up to `limit`."""
    distance = np.where(edges, 0, limit).astype(np.float32)
    while True:
        around = filters.windows(distance, 2, constant_values=limit)
        for row, column in itertools.product(range(5), repeat=2):
            if cost := _STEP_COSTS.get((row - 2) ** 2 + (column - 2) ** 2):
                np.minimum(distance, around[:, row, column] + cost, out=distance)
        if np.array_equal(distance, around[:, 2, 2]):
            return distance


def _sobel(images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Unnormalised derivatives of (N, H, W), downwards and rightwards. SciPy's own would mix the images."""
    down, right = (
        ndimage.correlate1d(ndimage.correlate1d(images, [-1, 0, 1], along), [1, 2, 1], across)
        for along, across in [(1, 2), (2, 1)]
    )
    return down, right


def _hysteresis(candidates: np.ndarray, strong: np.ndarray) -> np.ndarray:
    """The 8-connected groups of candidates, in masks (N, H, W), that hold a strong pixel."""
    return ndimage.binary_propagation(candidates & strong, np.ones((1, 3, 3)), mask=candidates)
