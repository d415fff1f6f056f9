"""A distribution over the 256 grey levels of every pixel, and the decoder and the head that give it.

A level is a band and a shade. Band 0 is level 0 alone, and the other 255 levels make 15 bands of 17 shades.
Each pixel has its own softmax over the bands. The softmax over a band's shades is shared by the whole image,
since an image tends to use few levels many times. Pixels are independent given z, and each channel counts as one.
"""

import math
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from vdb_tf.model import guards
from vdb_tf.model.heads import Head

LEVELS, BANDS, SHADES = 256, 16, 17
FEATURES = 3  # A pixel's 16 logits are a linear function of this many numbers.


def histogram(pixels: tf.Tensor) -> tf.Tensor:
    """How many pixels of each image have each level: [N, P] to [N, 256]."""
    rows = tf.shape(pixels)[0]
    cells = tf.cast(pixels, tf.int32) + LEVELS * tf.range(rows)[:, None]
    counts = tf.math.unsorted_segment_sum(tf.ones_like(cells, tf.float32), cells, rows * LEVELS)
    return tf.reshape(counts, [rows, LEVELS])


class PixelDistribution(NamedTuple):
    """d(x|z) for N images of P pixels, at M samples of z."""

    band_logits: tf.Tensor  # [N, M, 16, P]
    shade_logits: tf.Tensor  # [N, M, 15, 17]

    def log_prob(self, pixels: tf.Tensor) -> tf.Tensor:
        """log d(x|z) in nats: [N, P] to [N, M]."""
        band = tf.one_hot((tf.cast(pixels, tf.int32) + SHADES - 1) // SHADES, BANDS, axis=1)[:, None]
        bands = tf.reduce_sum(band * self.band_logits, axis=2) - tf.reduce_logsumexp(self.band_logits, axis=2)
        uses = tf.reshape(histogram(pixels)[:, 1:], [-1, 1, BANDS - 1, SHADES])
        return tf.reduce_sum(bands, axis=2) + tf.reduce_sum(uses * tf.nn.log_softmax(self.shade_logits), axis=[2, 3])

    def mean(self) -> tf.Tensor:
        """The expected level of each pixel, [N, M, P]."""
        levels = tf.reshape(tf.range(1.0, LEVELS), [BANDS - 1, SHADES])
        of_band = tf.reduce_sum(tf.nn.softmax(self.shade_logits) * levels, axis=3, keepdims=True)
        return tf.reduce_sum(tf.nn.softmax(self.band_logits, axis=2)[:, :, 1:] * of_band, axis=2)


class PixelDecoder(keras.layers.Layer):
    """Two layers of ReLUs and a linear one. `distribution` reads its output as d(x|z)."""

    def __init__(self, num_pixels: int, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.sizes = [FEATURES * num_pixels, BANDS, (BANDS - 1) * SHADES]
        self.hidden = [keras.layers.Dense(width, activation="relu", dtype=self.dtype_policy) for _ in range(2)]
        self.head = keras.layers.Dense(sum(self.sizes), dtype=self.dtype_policy)
        ramp = np.linspace(-1, 1, BANDS)  # The features start as brightness, contrast and blankness.
        self.mixing = self.add_weight(shape=(BANDS, FEATURES), initializer="zeros", autocast=False, name="mixing")
        self.mixing.assign(np.stack([3 * ramp, 3 * ramp**2 - 1, 3 * (ramp == -1)], axis=1))

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        for layer in (*self.hidden, self.head):
            layer.build(input_shape)
            input_shape = layer.compute_output_shape(input_shape)

    def call(self, z: tf.Tensor) -> tf.Tensor:
        """Each pixel's features, the image's own band logits and its shade logits, end to end: [N, M, 3P + 271]."""
        x = tf.reshape(z, [-1, z.shape[-1]])
        for layer in (*self.hidden, self.head):
            x = layer(x)
        return tf.reshape(tf.cast(x, tf.float32), [tf.shape(z)[0], tf.shape(z)[1], sum(self.sizes)])

    def distribution(self, decoded: tf.Tensor) -> PixelDistribution:
        features, bands, shades = tf.split(decoded, self.sizes, axis=2)
        rows, samples = tf.shape(decoded)[0], tf.shape(decoded)[1]
        features = tf.reshape(features, [rows, samples, FEATURES, self.sizes[0] // FEATURES])
        return PixelDistribution(
            tf.matmul(self.mixing, features) + bands[..., None], tf.reshape(shades, [rows, samples, BANDS - 1, SHADES])
        )


class Pixels(Head):
    """y is the image itself."""

    def __init__(self, image_shape: tuple[int, ...], width: int, **kwargs: Any) -> None:
        decoder = PixelDecoder(math.prod(image_shape), width, dtype=kwargs.get("dtype"), name="decoder")
        super().__init__(decoder, sum(decoder.sizes))
        self.image_shape = image_shape

    def call(self, z: tf.Tensor, training: bool = False) -> tf.Tensor:
        return self.decoder(z)

    def build(self, shape: tuple[Any, ...]) -> None:
        self.decoder.build(shape)

    def target(self, x: tf.Tensor, y: Any) -> tf.Tensor:
        """The pixels, [N, P]. Labels play no part."""
        pixels = tf.reshape(tf.cast(x, tf.float32), [-1, math.prod(self.image_shape)])
        whole = tf.reduce_all(pixels == tf.clip_by_value(tf.round(pixels), 0, LEVELS - 1))
        return guards.require(whole, "images: expected whole numbers from 0 to 255", pixels)

    def log_likelihood(self, decoded: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        return self.decoder.distribution(decoded).log_prob(y)

    def prediction(self, decoded: tf.Tensor) -> tf.Tensor:
        """The expected image, from 0 to 255: [N, height, width, channels]."""
        return tf.reshape(tf.reduce_mean(self.decoder.distribution(decoded).mean(), axis=1), [-1, *self.image_shape])
