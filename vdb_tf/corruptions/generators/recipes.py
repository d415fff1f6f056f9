"""The parameters of every corruption, by severity. ImageNet-C's differ: they suit larger images."""

from collections.abc import Callable
from functools import partial

import numpy as np

from vdb_tf.corruptions.generators import (
    blur,
    colour,
    edges,
    filters,
    geometry,
    jpeg,
    noise,
    overlays,
    spatter,
    weather,
)

Recipe = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def _random(generator: Callable[..., np.ndarray], **levels: list[float]) -> list[Recipe]:
    """One recipe for each severity, from a list of values for each of the generator's parameters."""
    settings = [dict(zip(levels, values, strict=True)) for values in zip(*levels.values(), strict=True)]
    return [partial(generator, **setting) for setting in settings or [{}]]


def _fixed(generator: Callable[..., np.ndarray], **levels: list[float]) -> list[Recipe]:
    """The same, for a generator that draws no random numbers."""
    return _random(lambda x, rng, **setting: generator(x, **setting), **levels)


_MNIST_C = {
    "shot_noise": _random(noise.shot, photons=[3]),
    "impulse_noise": _random(noise.impulse, probability=[0.17]),
    "glass_blur": _random(blur.glass_by_swapping, sigma=[0.7], passes=[2]),
    "motion_blur": _random(blur.motion, radius=[10], sigma=[3]),
    "shear": _random(geometry.shear, radians=[0.4]),
    "scale": _fixed(geometry.scale, factor=[0.7]),
    "rotate": _random(geometry.rotate, radians=[0.4]),
    "brightness": _fixed(colour.brighten, amount=[0.5]),
    "translate": _random(geometry.translate, pixels=[3]),
    "stripe": _fixed(overlays.stripe),
    "fog": _random(weather.fog, density=[3], decay=[1.4], map_size=[256]),
    "spatter": _random(spatter.mud, mean=[0.65], deviation=[0.3], sigma=[1], threshold=[0.65], softness=[1.5]),
    "dotted_line": _random(overlays.dotted_line),
    "zigzag": _random(overlays.zigzag),
    "canny_edges": _fixed(edges.canny),
}

_CIFAR10_C = {
    "gaussian_noise": _random(noise.gaussian, deviation=[0.04, 0.06, 0.08, 0.09, 0.1]),
    "shot_noise": _random(noise.shot, photons=[500, 250, 100, 75, 50]),
    "impulse_noise": _random(noise.impulse, probability=[0.01, 0.02, 0.03, 0.05, 0.07]),
    "defocus_blur": _fixed(blur.defocus, radius=[0.3, 0.4, 0.5, 1, 1.5], sigma=[0.4, 0.5, 0.6, 0.2, 0.1]),
    "glass_blur": _random(blur.glass_by_copying, sigma=[0.05, 0.25, 0.4, 0.25, 0.4], passes=[1, 1, 1, 2, 2]),
    "motion_blur": _random(blur.motion, radius=[6, 6, 6, 8, 9], sigma=[1, 1.5, 2, 2, 2.5]),
    "zoom_blur": _fixed(blur.zoom, count=[7, 12, 16, 21, 26]),
    "snow": _random(
        weather.snow,
        mean=[0.1, 0.1, 0.15, 0.25, 0.3],
        deviation=[0.2, 0.2, 0.3, 0.3, 0.3],
        zoom=[1, 1, 1.75, 2.25, 1.25],
        threshold=[0.6, 0.5, 0.55, 0.6, 0.65],
        radius=[8, 10, 10, 12, 14],
        sigma=[3, 4, 4, 6, 12],
        clarity=[0.95, 0.9, 0.9, 0.85, 0.8],
    ),
    "frost": _random(weather.frost, image_weight=[1, 1, 0.9, 0.85, 0.75], frost_weight=[0.2, 0.3, 0.4, 0.4, 0.45]),
    "fog": _random(weather.fog, density=[0.2, 0.5, 0.75, 1, 1.5], decay=[3, 3, 2.5, 2, 1.75], map_size=[32] * 5),
    "brightness": _fixed(colour.brighten, amount=[0.05, 0.1, 0.15, 0.2, 0.3]),
    "contrast": _fixed(colour.contrast, gain=[0.75, 0.5, 0.4, 0.3, 0.15]),
    "elastic_transform": _random(
        geometry.elastic,
        strength=[0, 1.6, 2.56, 3.2, 3.2],
        sigma=[0, 6.4, 1.92, 1.28, 0.96],
        jitter=[2.56, 2.24, 1.92, 1.6, 0.96],
    ),
    "pixelate": _fixed(blur.pixelate, side=[30, 28, 27, 24, 20]),
    "jpeg_compression": _fixed(jpeg.round_trip, quality=[80, 65, 58, 50, 40]),
    "speckle_noise": _random(noise.speckle, deviation=[0.06, 0.1, 0.12, 0.16, 0.2]),
    "gaussian_blur": _fixed(filters.gaussian, sigma=[0.4, 0.6, 0.7, 0.8, 1]),
    "spatter": [
        *_random(
            spatter.water,
            mean=[0.62, 0.65, 0.65],
            deviation=[0.1, 0.1, 0.3],
            sigma=[0.7, 0.8, 1],
            threshold=[0.7, 0.7, 0.69],
            strength=[0.5] * 3,
        ),
        *_random(
            spatter.mud,
            mean=[0.65] * 2,
            deviation=[0.1] * 2,
            sigma=[0.7, 0.5],
            threshold=[0.69, 0.68],
            softness=[0.6] * 2,
        ),
    ],
    "saturate": _fixed(colour.saturate, gain=[0.3, 0.1, 1.5, 2, 2.5], offset=[0, 0, 0, 0.1, 0.2]),
}

RECIPES = {"mnist_c": _MNIST_C, "cifar10_c": _CIFAR10_C}
