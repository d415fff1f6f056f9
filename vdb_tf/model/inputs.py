"""What a model accepts as x. Training, scoring, predicting and the export all go through this one contract."""

import math
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import tree

from vdb_tf.errors import InputError
from vdb_tf.model import guards

BRIGHT = 64  # Images from 0 to 255 pass this,
DIM = 16  # and those from 0 to 1, or standardised, stay below this.
_IF_NOT_PIXELS = "If x is not images, make the model with check_pixels=False"


class InputContract(keras.layers.Layer):
    """Inputs are finite, and images have the size and the scale of those that were trained on.

    It holds the lowest and the highest pixel of training, and whether the model is known to take bytes. They are saved
    with the weights, but are not among them. Inputs of rank 3 may be sequences, so there only firm signs count.
    """

    def __init__(self, allow_missing: bool = False, check_pixels: bool = True) -> None:
        super().__init__(dtype="float32", name="contract")
        self.allow_missing, self.check_pixels = allow_missing, check_pixels
        self._shape: tuple[int | None, ...] | None = None
        with tf.init_scope():
            first_only = tf.VariableAggregation.ONLY_FIRST_REPLICA
            self._seen = tf.Variable([math.inf, -math.inf, 0], trainable=False, aggregation=first_only)
        self.built = True

    def learn_from(self, backbone: keras.Layer, built_for: Any) -> None:
        """A backbone that declares no size is held to that of its first images. One that divides pixels says so."""
        shape = getattr(backbone, "input_shape", built_for)
        is_one_input = isinstance(shape, tuple | list) and not any(map(tree.is_nested, shape))
        if is_one_input and len(shape) == 4:
            self._shape = tuple(shape[1:])
        if is_one_input and len(shape) in (3, 4) and _divides_pixels(backbone, exactly=len(shape) == 3):
            self.expect_bytes()

    def expect_bytes(self) -> None:
        self._seen.assign([0, 255, 1])

    @property
    def pixel_range(self) -> tuple[float, float] | None:
        """None until the model has been trained on images."""
        low, high, takes_bytes = self._seen.numpy().tolist()
        return (0, 255) if takes_bytes else (low, high) if low <= high else None

    def checked(self, x: Any, training: bool = False) -> Any:
        """`x` as tensors, or an error. Bytes become floats."""
        x = tree.map_structure(self._finite, x)
        if not tree.is_nested(x):
            self._check_shape(x.shape)
            x = self._in_range(x, training) if self._are_images(x) else x
        return tree.map_structure(lambda leaf: tf.cast(leaf, tf.float32) if leaf.dtype == tf.uint8 else leaf, x)

    def nan_where_invalid(self, features: tf.Tensor, x: Any) -> tf.Tensor:
        """For an input that isn't finite. It shows where XLA has dropped the check, and a ReLU would hide it."""
        for leaf in tree.flatten(x):
            if isinstance(leaf, tf.Tensor) and leaf.dtype.is_floating:
                valid = tf.reduce_all(self._is_valid(leaf), axis=list(range(1, leaf.shape.rank)))
                features = tf.where(valid[:, None], features, tf.constant(math.nan, features.dtype))
        return features

    def observe(self, x: Any) -> None:
        if not tree.is_nested(x) and self._are_images(x := _as_tensor(x)):
            (low, high), (lowest, highest, takes_bytes) = _extremes(x), tf.unstack(self._seen)
            takes_bytes = tf.maximum(takes_bytes, tf.cast((high > 1) & (x.dtype == tf.uint8), tf.float32))
            self._seen.assign(tf.stack([tf.minimum(low, lowest), tf.maximum(high, highest), takes_bytes]))

    def _are_images(self, x: Any) -> bool:
        is_dense_numbers = isinstance(x, tf.Tensor) and (x.dtype.is_floating or x.dtype.is_integer)
        return self.check_pixels and is_dense_numbers and (x.shape.rank == 3 or x.shape[3:] in ([1], [3], [4]))

    def _is_valid(self, x: tf.Tensor) -> tf.Tensor:
        largest = np.finfo(np.float32).max if x.dtype == tf.float64 else x.dtype.max
        return tf.math.is_nan(x) | (tf.abs(x) <= largest) if self.allow_missing else tf.abs(x) <= largest

    def _finite(self, x: Any) -> Any:
        x = _as_tensor(x)
        if not isinstance(x, tf.Tensor):  # Sparse or ragged
            return x.with_values(self._finite(x.values))
        message = f"x: expected finite numbers, received {'' if self.allow_missing else 'NaN or '}infinity"
        return guards.require(tf.reduce_all(self._is_valid(x)), message, x) if x.dtype.is_floating else x

    def _check_shape(self, shape: tf.TensorShape) -> None:
        if self._shape is not None:
            ways = (self._shape, (*self._shape, 1), self._shape[:-1] if self._shape[-1:] == (1,) else self._shape)
            if not any(shape[1:].is_compatible_with(way) for way in ways):
                raise InputError(f"x: expected examples of shape {self._shape}, received {tuple(shape[1:])}")

    def _in_range(self, x: tf.Tensor, training: bool) -> tf.Tensor:
        """In training only what is known for sure counts, since the range so far may be that of one dark batch."""
        (low, high), (lowest, highest, known), firm = _extremes(x), tf.unstack(self._seen), x.shape.rank == 3
        trained_bright = (
            (lowest == 0) & (highest == 255) if firm else (lowest > -BRIGHT) & (highest >= BRIGHT) & (highest < 320)
        )
        takes_bytes = (known > 0) | (trained_bright & (not training))
        message = f"x: expected pixels from 0 to 255, which this model takes; received ones %s. {_IF_NOT_PIXELS}"
        if x.dtype.is_floating:
            scaled = ((high > 0) & (high <= 1)) | ((low < 0) & (high < DIM))
            x = guards.require(~(takes_bytes & scaled), message % "from 0 to 1, or standardised ones", x)
        if x.dtype != tf.uint8:
            x = guards.require(~(takes_bytes & (high > 1000)), message % "of more than 8 bits", x)
        if training:
            return x
        takes_scaled = (known == 0) & (lowest <= highest) & (highest <= (1 if firm else DIM))
        bright = (high >= BRIGHT) & (
            tf.reduce_mean(tf.cast(x, tf.float32)) > 2 * tf.maximum(highest, 1)
        )  # No mere spike
        message = (
            f"x: expected scaled pixels, such as from 0 to 1, as in training; received far brighter. {_IF_NOT_PIXELS}"
        )
        return guards.require(~(takes_scaled & bright), message, x)

    def save_own_variables(self, store: Any) -> None:
        store["seen"] = self._seen.numpy()

    def load_own_variables(self, store: Any) -> None:
        if "seen" in store.keys():  # noqa: SIM118  (A model of format 1 has none.)
            self._seen.assign(np.asarray(store["seen"]))


def _as_tensor(x: Any) -> Any:
    return x if isinstance(x, tf.SparseTensor | tf.RaggedTensor) else tf.convert_to_tensor(x)


def _extremes(x: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    x = tf.cast(x, tf.float32)
    return tf.reduce_min(x), tf.reduce_max(x)


def _divides_pixels(backbone: keras.Layer, exactly: bool) -> bool:
    """Whether it starts by dividing by 255 or half of that or, unless `exactly`, by a usual spread of pixels."""
    layers = [layer for layer in getattr(backbone, "layers", []) if not isinstance(layer, keras.layers.InputLayer)]
    first = layers[0] if layers else backbone
    if not isinstance(first, keras.layers.Rescaling):
        return False
    scale = np.asarray(first.scale)
    return bool(np.isin(scale, (1 / 255, 2 / 255)).all() if exactly else ((scale > 1 / 300) & (scale < 1 / 45)).all())
