"""What a model accepts as x. Training, scoring, predicting and the export all go through this one contract."""

import math
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import tree

from vdb_tf.errors import InputError
from vdb_tf.model import guards

BRIGHT, DIM = 64, 16  # Images from 0 to 255 pass the first; those from 0 to 1, and standardised ones, stay below DIM.


class InputContract(keras.layers.Layer):
    """Inputs are finite and have the backbone's shape, and images have the scale of those that were trained on.

    It holds the lowest and the highest pixel of training. They are saved with the weights, but are not among them.
    """

    def __init__(self, allow_missing: bool = False) -> None:
        super().__init__(dtype="float32", name="contract")
        self.allow_missing = allow_missing
        self._shape: tuple[int | None, ...] | None = None
        with tf.init_scope():
            first_only = tf.VariableAggregation.ONLY_FIRST_REPLICA
            self._range = tf.Variable([math.inf, -math.inf], trainable=False, aggregation=first_only)
        self.built = True

    def fit_to(self, backbone: keras.Layer, built_for: Any) -> None:
        """A backbone that declares no shape is held to that of its first images. One that divides pixels says so."""
        shape = getattr(backbone, "input_shape", built_for if len(built_for) == 4 else None)
        if isinstance(shape, tuple | list) and not any(map(tree.is_nested, shape)):  # There is one input.
            self._shape = tuple(shape[1:])
        if _divides_pixels(backbone):
            self.expect_range(0, 255)

    def expect_range(self, low: float, high: float) -> None:
        self._range.assign([low, high])

    @property
    def pixel_range(self) -> tuple[float, float] | None:
        """None until the model has been trained on images."""
        low, high = self._range.numpy().tolist()
        return (low, high) if low <= high else None

    def checked(self, x: Any, training: bool = False) -> Any:
        """`x` as tensors, or an error. Bytes become floats."""
        x = tree.map_structure(lambda leaf: self._finite(tf.convert_to_tensor(leaf)), x)
        if not tree.is_nested(x):
            self._check_shape(x.shape)
            x = self._in_range(x, training) if _are_images(x) else x
        return tree.map_structure(lambda leaf: tf.cast(leaf, tf.float32) if leaf.dtype == tf.uint8 else leaf, x)

    def poisoned(self, features: tf.Tensor, x: Any) -> tf.Tensor:
        """NaN for an input that isn't finite. It shows where XLA has dropped the check, and a ReLU would hide it."""
        for leaf in tree.flatten(x):
            if leaf.dtype.is_floating:
                valid = tf.reduce_all(self._is_valid(leaf), axis=list(range(1, leaf.shape.rank)))
                features = tf.where(valid[:, None], features, tf.constant(math.nan, features.dtype))
        return features

    def observe(self, x: Any) -> None:
        if not tree.is_nested(x) and _are_images(x := tf.convert_to_tensor(x)):
            low, high = _extremes(x)
            self._range.assign(tf.stack([tf.minimum(low, self._range[0]), tf.maximum(high, self._range[1])]))

    def _is_valid(self, x: tf.Tensor) -> tf.Tensor:
        largest = np.finfo(np.float32).max if x.dtype == tf.float64 else x.dtype.max
        return ~(tf.abs(x) > largest) if self.allow_missing else tf.abs(x) <= largest

    def _finite(self, x: tf.Tensor) -> tf.Tensor:
        message = f"x: expected finite numbers, received {'' if self.allow_missing else 'NaN or '}infinity"
        return guards.require(tf.reduce_all(self._is_valid(x)), message, x) if x.dtype.is_floating else x

    def _check_shape(self, shape: tf.TensorShape) -> None:
        if self._shape is not None:
            ways = (self._shape, (*self._shape, 1), self._shape[:-1] if self._shape[-1:] == (1,) else self._shape)
            if not any(shape[1:].is_compatible_with(way) for way in ways):
                raise InputError(f"x: expected examples of shape {self._shape}, received {tuple(shape[1:])}")

    def _in_range(self, x: tf.Tensor, training: bool) -> tf.Tensor:
        (low, high), lowest, highest = _extremes(x), self._range[0], self._range[1]
        if x.dtype != tf.uint8:
            takes_bytes = (lowest >= 0) & (highest >= BRIGHT) & (highest <= 255)
            scaled = ((high > 0) & (high <= 1)) | ((low < 0) & (high < DIM))
            message = "x: expected pixels from 0 to 255, which this model takes; received "
            x = guards.require(~(takes_bytes & scaled), message + "ones from 0 to 1, or standardised ones", x)
            x = guards.require(~(takes_bytes & (high > 1000)), message + "ones of more than 8 bits", x)
        if training:  # The range so far may be that of one dark batch.
            return x
        takes_scaled = (lowest <= highest) & (highest < DIM)
        are_bytes = (low >= 0) & (high >= BRIGHT) & (high <= 255)
        message = "x: expected scaled pixels, such as from 0 to 1, as in training; received ones from 0 to 255"
        return guards.require(~(takes_scaled & are_bytes), message, x)

    def save_own_variables(self, store: Any) -> None:
        store["range"] = self._range.numpy()

    def load_own_variables(self, store: Any) -> None:
        if "range" in store.keys():  # noqa: SIM118  (A model of format 1 has none.)
            self._range.assign(np.asarray(store["range"]))


def _are_images(x: tf.Tensor) -> bool:
    return (x.dtype.is_floating or x.dtype.is_integer) and x.shape.rank in (3, 4)


def _extremes(x: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    x = tf.cast(x, tf.float32)
    return tf.reduce_min(x), tf.reduce_max(x)


def _divides_pixels(backbone: keras.Layer) -> bool:
    """Whether it starts with a `Rescaling` that brings 255 near to 1."""
    layers = [layer for layer in getattr(backbone, "layers", []) if not isinstance(layer, keras.layers.InputLayer)]
    first = layers[0] if layers else backbone
    return isinstance(first, keras.layers.Rescaling) and bool(np.all(np.abs(np.log2(np.abs(first.scale)) + 7) < 1.5))
