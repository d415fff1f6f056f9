"""Snow, fog and a stand-in for frost."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import fft

from vdb_tf.corruptions.generators import filters

_LUMA = np.array([0.299, 0.587, 0.114])


def snow(
    x: np.ndarray,
    rng: Generator,
    mean: float,
    deviation: float,
    zoom: float,
    threshold: float,
    radius: int,
    sigma: float,
    clarity: float,
) -> np.ndarray:
    """Whitens the image, then adds streaks (peaks of enlarged noise, smeared) and the same upside down."""
    field = rng.normal(mean, deviation, (*x.shape[:3], 1))
    field = filters.apply_matrix(filters.zoom_matrix(x.shape[1], zoom), field)
    flakes = filters.grey_levels(np.where(field < threshold, 0, field.clip(max=1)))
    streaks = filters.smear(flakes, radius, sigma, rng.uniform(-135, -45, len(x))) / 255
    whitened = np.maximum(x, 1.5 * np.einsum("nhwc,c->nhw", x, _LUMA)[..., None] + 0.5)
    return clarity * x + (1 - clarity) * whitened + (streaks + streaks[:, ::-1, ::-1])


def fog(x: np.ndarray, rng: Generator, density: float, decay: float, map_size: int) -> np.ndarray:
    """Adds the top left corner of a plasma map, and rescales so that the image gets no brighter a peak."""
    count, height, width, _ = x.shape
    cloud = plasma(rng, count, map_size, decay)[:, :height, :width, None]
    peak = x.max(axis=(1, 2, 3), keepdims=True)
    return (x + density * cloud) * (peak / (peak + density))


def plasma(rng: Generator, count: int, size: int, decay: float) -> np.ndarray:
    """Diamond-square fractals on a torus, (count, size, size), each spanning [0, 1].

    Every round doubles the resolution, and divides the noise by `decay` squared.
    """

    def jittered_mean(sum_of_four: np.ndarray, amplitude: float) -> np.ndarray:
        return sum_of_four / 4 + amplitude * (2 * rng.random(sum_of_four.shape, np.float32) - 1)

    corners, amplitude = np.zeros((count, 1, 1), np.float32), 1.0
    while (cells := corners.shape[1]) < size:
        across, down = corners + np.roll(corners, -1, 2), corners + np.roll(corners, -1, 1)
        centres = jittered_mean(across + np.roll(across, -1, 1), amplitude)
        finer = np.empty((count, 2 * cells, 2 * cells), np.float32)
        finer[:, ::2, ::2], finer[:, 1::2, 1::2] = corners, centres
        finer[:, ::2, 1::2] = jittered_mean(across + centres + np.roll(centres, 1, 1), amplitude)
        finer[:, 1::2, ::2] = jittered_mean(down + centres + np.roll(centres, 1, 2), amplitude)
        corners, amplitude = finer, amplitude / decay**2
    corners -= corners.min(axis=(1, 2), keepdims=True)
    return corners / corners.max(axis=(1, 2), keepdims=True)


class Photograph(NamedTuple):
    """Statistics, in grey levels, of the 32 × 32 patches that CIFAR-10-C cuts from a photograph of frost."""

    share: float
    colour: tuple[int, int, int]
    deviation_between: float
    deviation_within: float
    autocorrelation: tuple[float, float, float, float]  # At 1, 2, 4 and 8 pixels.


PHOTOGRAPHS = (
    Photograph(0.2, (77, 148, 165), 10.8, 14.4, (0.52, 0.46, 0.36, 0.21)),
    Photograph(0.4, (199, 203, 212), 9.3, 18.3, (0.37, 0.25, 0.20, 0.12)),
    Photograph(0.2, (143, 158, 171), 10.6, 26.2, (0.23, 0.17, 0.15, 0.11)),
    Photograph(0.2, (103, 115, 126), 16.4, 34.9, (0.36, 0.22, 0.12, 0.07)),
)


def frost(x: np.ndarray, rng: Generator, image_weight: float, frost_weight: float) -> np.ndarray:
    """Blends in a random texture. The original uses photographs; this has only their statistics."""
    choices = rng.choice(len(PHOTOGRAPHS), len(x), p=[photograph.share for photograph in PHOTOGRAPHS])
    patches = np.empty(x.shape)
    for index, photograph in enumerate(PHOTOGRAPHS):
        chosen = choices == index
        patches[chosen] = frost_patches(rng, photograph, int(chosen.sum()), x.shape[1])
    return image_weight * x + frost_weight * patches / 255


def frost_patches(rng: Generator, photograph: Photograph, count: int, size: int) -> np.ndarray:
    """Gaussian random fields with a photograph's statistics, (count, size, size, 3) from 0 to 255."""
    white = rng.standard_normal((count, size, size))
    texture = fft.irfft2(fft.rfft2(white) * _gains(photograph.autocorrelation, size))
    grey = photograph.deviation_within * texture + rng.normal(0, photograph.deviation_between, (count, 1, 1))
    return (grey[..., None] + photograph.colour).clip(0, 255)


@functools.cache
def _gains(autocorrelation: tuple[float, ...], size: int) -> np.ndarray:
    """The spectral gains that give white noise this autocorrelation, and each patch a mean of zero."""
    lag = np.abs(fft.fftfreq(size, 1 / size))
    distance, lags = np.hypot(lag[:, None], lag), [0, 1, 2, 4, 8, 16]
    near = np.interp(distance, lags, [1, *autocorrelation, 0])
    far = np.interp(distance, lags, [0, 0, 0, 0, 0, 1])
    covariance = near - far * near.sum() / far.sum()  # Distant pixels make up for the near ones.
    return np.sqrt(fft.rfft2(covariance).real.clip(min=0))
