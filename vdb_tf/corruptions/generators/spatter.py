"""Splashes of mud or water, which lie where a field of smoothed noise exceeds a threshold."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from vdb_tf.corruptions.generators import edges, filters

_WATER = np.array([175, 238, 238]) / 255
_EMBOSS = np.array([[[-2, -1, 0], [-1, 1, 1], [0, 1, 2]]])


def mud(
    x: np.ndarray, rng: Generator, mean: float, deviation: float, sigma: float, threshold: float, softness: float
) -> np.ndarray:
    """Covers the image with opaque brown blots. Grey images get the brown's red channel."""
    field = filters.gaussian(rng.normal(mean, deviation, (*x.shape[:3], 1)), sigma)
    cover = filters.gaussian((field > threshold).astype(float), softness)
    cover[cover < 0.8] = 0
    brown = np.array([63, 42, 20])[: x.shape[3]] / 255
    return x * (1 - cover) + cover * brown


def water(
    x: np.ndarray, rng: Generator, mean: float, deviation: float, sigma: float, threshold: float, strength: float
) -> np.ndarray:
    """Adds pale blue drops, shaded by embossing the distance to their outlines."""
    field = filters.gaussian(rng.normal(mean, deviation, x.shape[:3]), sigma)
    drops = filters.grey_levels(np.where(field < threshold, 0, field)) % 256  # The original overflows too.
    distance = edges.chamfer_distance(edges.coarse_canny(drops, low=50, high=150), limit=20)
    relief = _equalise(_local_mean(distance).astype(int))
    shading = _local_mean(ndimage.correlate(relief, _EMBOSS, mode="mirror").clip(0, 255)).round()
    shine = drops * shading
    peak = shine.max(axis=(1, 2), keepdims=True).clip(min=1)  # An image may get no drop at all.
    return x + (strength * shine / peak)[..., None] * _WATER


def _local_mean(images: np.ndarray) -> np.ndarray:
    """The mean of each 3 × 3 neighbourhood in (N, H, W)."""
    return ndimage.correlate(images, np.ones((1, 3, 3)), mode="mirror") / 9


def _equalise(levels: np.ndarray) -> np.ndarray:
    """Spreads the histogram of each integer image (N, H, W) over 0 to 255. A constant image is kept."""
    pixels = levels.reshape(len(levels), -1)
    counts = np.zeros((len(levels), 256), int)
    np.add.at(counts, (np.arange(len(levels))[:, None], pixels), 1)
    rank = np.take_along_axis(counts.cumsum(axis=1), pixels, axis=1)
    rank -= rank.min(axis=1, keepdims=True)
    top = rank.max(axis=1, keepdims=True)
    return np.where(top > 0, np.round(255 * rank / top.clip(min=1)), pixels).reshape(levels.shape)
