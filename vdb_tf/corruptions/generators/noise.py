"""Noise that is drawn afresh for every value, so for each colour channel too."""

import numpy as np
from numpy.random import Generator


def gaussian(x: np.ndarray, rng: Generator, deviation: float) -> np.ndarray:
    """Adds normal noise."""
    return x + rng.normal(0, deviation, x.shape)


def speckle(x: np.ndarray, rng: Generator, deviation: float) -> np.ndarray:
    """Adds normal noise in proportion to each value."""
    return x + x * rng.normal(0, deviation, x.shape)


def shot(x: np.ndarray, rng: Generator, photons: float) -> np.ndarray:
    """Counts photons, where white sends `photons` of them on average."""
    return rng.poisson(x * photons) / photons


def impulse(x: np.ndarray, rng: Generator, probability: float) -> np.ndarray:
    """Replaces some values by 0 or by 1, equally often."""
    draw = rng.random(x.shape)
    return np.where(draw < probability, draw < probability / 2, x)
