"""Operations that several corruptions share. Axes 1 and 2 are always the rows and the columns."""

import math
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, sparse


def gaussian(x: np.ndarray, sigma: float, axes: tuple[int, ...] = (1, 2)) -> np.ndarray:
    """A Gaussian filter, cut off at 4σ, that repeats the edge pixels."""
    return ndimage.gaussian_filter(x, sigma, mode="nearest", axes=axes)


def grey_levels(x: np.ndarray) -> np.ndarray:
    """Truncates values in [0, 1] to whole numbers from 0 to 255, still as floats."""
    return np.floor(x * 255)


def windows(x: np.ndarray, reach: int, **border: Any) -> np.ndarray:
    """Every shift of the images by up to `reach`, as a view (N, 2·reach + 1, 2·reach + 1, H, W, ...).

    Entry [n, reach + i, reach + j, r, c] is x[n, r + i, c + j]. `border` is as in `np.pad`: zeros by default.
    """
    padded = np.pad(x, [(0, 0), (reach, reach), (reach, reach)] + [(0, 0)] * (x.ndim - 3), **border)
    view = sliding_window_view(padded, x.shape[1:3], axis=(1, 2))
    return np.moveaxis(view, (-2, -1), (3, 4))


def gather(x: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Reads images (N, H, W, C) at whole positions inside them, which broadcast to (N, H', W')."""
    count, height, width, channels = x.shape
    image = np.arange(count)[:, None, None]
    return x.reshape(-1, channels).take((image * height + rows) * width + columns, axis=0)


def bilinear(x: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Like `gather`, at fractional positions from 0 to the last row or column."""
    top, left = np.minimum(rows.astype(int), x.shape[1] - 2), np.minimum(columns.astype(int), x.shape[2] - 2)
    down, right = (rows - top)[..., None], (columns - left)[..., None]
    upper, lower = ((1 - right) * gather(x, row, left) + right * gather(x, row, left + 1) for row in (top, top + 1))
    return (1 - down) * upper + down * lower


def smear(levels: np.ndarray, radius: int, sigma: float, degrees: np.ndarray) -> np.ndarray:
    """ImageMagick's motion blur of grey levels (N, H, W, C), along one angle (N,) for each image.

    The kernel is one side of a Gaussian, and its taps fall on whole pixels.
    """
    reach = 2 * radius
    weights = np.exp(-(np.arange(reach + 1) ** 2) / (2 * sigma**2))
    direction = np.stack([np.sin(np.radians(degrees)), np.cos(np.radians(degrees))])
    shifted, image = windows(levels.astype(np.uint8), reach, mode="edge"), np.arange(len(levels))
    total = np.zeros(levels.shape)
    for tap, weight in enumerate(weights / weights.sum()):
        row, column = reach + np.ceil(tap * direction - 0.5).astype(int)
        total += weight * shifted[image, row, column]
    return np.floor(np.round(257 * total) / 257)  # It rounds to 16 bits, then truncates to 8.


def zoom_matrix(size: int, factor: float) -> sparse.csr_array:
    """The linear map (size², size²) that enlarges the centre of a square image, with corners aligned."""
    crop = math.ceil(size / factor)
    enlarged = round(crop * factor)
    kept = np.arange(size) + (enlarged - size) // 2
    positions = (size - crop) // 2 + kept * (crop - 1) / (enlarged - 1)
    along_one_axis = sparse.csr_array(np.maximum(1 - np.abs(positions[:, None] - np.arange(size)), 0))
    return sparse.kron(along_one_axis, along_one_axis, format="csr")


def apply_matrix(matrix: sparse.csr_array, x: np.ndarray) -> np.ndarray:
    """Applies a linear map (H·W, H·W) to each channel of images (N, H, W, C)."""
    by_pixel = np.moveaxis(x, 0, 2)
    mapped = matrix @ by_pixel.reshape(matrix.shape[1], -1)
    return np.moveaxis(mapped.reshape(by_pixel.shape), 2, 0)
