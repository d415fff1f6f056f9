"""The backbone for tables and vectors: small networks of several kinds, side by side, each blind to one fold."""

import math
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from vdb_tf.model.table_encoding import TableEncoding

STORED_SIZE = 0.2  # Weights are stored at about this size whatever a layer's width, so that one rate suits them all.


class Kind(NamedTuple):
    """A linear map, beside two hidden layers if it is `deep`."""

    deep: bool
    ramps: bool  # Whether it also sees the encoding's ramps
    selects: bool  # Whether it learns a factor for each column, which the penalty then drives to 0 for useless ones
    penalty: float  # On the squares of its weights, against the log-loss summed over all the examples


KINDS = (  # The deep ones are neighbours, and so are those with ramps.
    Kind(False, False, False, 1.0),
    Kind(False, False, False, 100.0),
    Kind(False, False, True, 10.0),
    Kind(False, True, True, 10.0),
    Kind(True, True, True, 0.5),
    Kind(True, False, False, 0.1),
    Kind(True, False, True, 2.0),
)


def _those(*fields: str) -> range:
    chosen = [number for number, kind in enumerate(KINDS) if all(getattr(kind, field) for field in fields)]
    return range(chosen[0], chosen[-1] + 1)


_ALL, _DEEP, _RAMPED, _BOTH = _those(), _those("deep"), _those("ramps"), _those("deep", "ramps")


@keras.saving.register_keras_serializable(package="vdb_tf")
class Members(keras.layers.Layer):
    """A member for each of `KINDS` and each fold. They share a bottleneck and a decoder, so they can be averaged.

    In training, a batch is a block of rows for each fold, repeated for each kind, and a row goes through one member.
    Otherwise every member sees every row, and the output is the mean over the folds, with the kinds weighed by `blend`.

    Args:
        encoding: What turns the raw features into the members' inputs.
        features: The size of the output.
        folds: The members of each kind.
        examples: The size of the training set, which sets the width of the hidden layers and the penalties.
    """

    def __init__(self, encoding: TableEncoding, features: int, folds: int, examples: int, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        self.encoding, self.features, self.folds, self.examples = encoding, features, folds, examples
        self.width = width = 32 if examples < 1000 else 64 if examples < 50_000 else 128
        plain, ramps = encoding.plain_width, len(encoding.sources) - encoding.plain_width

        def weight(name: str, kinds: range, *shape: int, start: str = "zeros") -> keras.Variable:
            initializer = keras.initializers.RandomNormal(stddev=STORED_SIZE) if start == "random" else start
            return self.add_weight((len(kinds), folds, *shape), initializer, autocast=False, name=name)

        self.factors = weight("factors", _ALL, int(encoding.sources.max()) + 1, 1, start="ones")
        self.linear, self.bias = weight("linear", _ALL, plain, features), weight("bias", _ALL, 1, features)
        self.first = weight("first", _DEEP, plain, width, start="random")
        self.first_bias = weight("first_bias", _DEEP, 1, width, start="random")
        self.second = weight("second", _DEEP, width, width, start="random")
        self.second_bias = weight("second_bias", _DEEP, 1, width)
        self.last = weight("last", _DEEP, width, features)
        if ramps:
            self.linear_of_ramps = weight("linear_of_ramps", _RAMPED, ramps, features)
            self.first_of_ramps = weight("first_of_ramps", _BOTH, ramps, width, start="random")
        even = keras.initializers.Constant(1 / len(KINDS))
        self.blend = self.add_weight((len(KINDS),), even, trainable=False, autocast=False, name="blend")
        self.built = True

    def call(self, x: tf.Tensor, training: bool = False) -> tf.Tensor:
        if not training:
            return tf.tensordot(self.blend, tf.reduce_mean(self.each(x), axis=1), 1)
        self.add_loss(self._penalty())
        encoded = self.encoding(tf.reshape(x, [len(KINDS), -1, x.shape[1]])[0])
        return tf.reshape(self._outputs(tf.reshape(encoded, [self.folds, -1, encoded.shape[1]])), [-1, self.features])

    def each(self, x: tf.Tensor) -> tf.Tensor:
        """Every member's output for every row: [kinds, folds, N, features]."""
        return self._outputs(self.encoding(x)[None])

    def _outputs(self, x: tf.Tensor) -> tf.Tensor:
        """[folds or 1, N, inputs] to [kinds, folds, N, features]."""
        plain, sources = self.encoding.plain_width, self.encoding.sources
        factors = tf.where(_of("selects"), self.factors, 1) * _gain(plain)

        def product(weight: keras.Variable, kinds: range, inputs: slice, among: range) -> tf.Tensor:
            """For those kinds, and zero for the others `among` which they are."""
            scaled = weight * tf.gather(factors[kinds.start : kinds.stop], sources[inputs], axis=2)
            return _padded(x[:, :, inputs] @ scaled, kinds, among)

        linear = product(self.linear, _ALL, slice(plain), _ALL) + self.bias
        hidden = product(self.first, _DEEP, slice(plain), _DEEP) + self.first_bias
        if len(sources) > plain:
            linear += product(self.linear_of_ramps, _RAMPED, slice(plain, None), _ALL)
            hidden += product(self.first_of_ramps, _BOTH, slice(plain, None), _DEEP)
        hidden = tf.nn.silu(tf.nn.silu(hidden) @ self.second * _gain(self.width) + self.second_bias)
        return linear + _padded(hidden @ self.last * _gain(self.width), _DEEP, _ALL)

    def _penalty(self) -> tf.Tensor:
        strengths = _of("penalty") / (self.examples * len(KINDS) * self.folds)
        outer, inner = (strengths * _gain(fan_in) ** 2 for fan_in in (self.encoding.plain_width, self.width))
        parts = [(self.factors, strengths * _of("selects") / 8), (self.linear, outer), (self.first, outer[_DEEP] / 4)]
        parts += [(self.second, inner[_DEEP] / 4), (self.last, inner[_DEEP] / 4)]
        if self.encoding.ramps:
            parts += [(self.linear_of_ramps, outer[_RAMPED]), (self.first_of_ramps, outer[_BOTH] / 4)]
        return tf.add_n([tf.nn.l2_loss(weight * np.float32(np.sqrt(2 * each))) for weight, each in parts])

    def compute_output_shape(self, input_shape: Any) -> tuple[Any, int]:
        return (input_shape[0], self.features)

    def get_config(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("features", "folds", "examples")}
        return super().get_config() | own | {"encoding": keras.saving.serialize_keras_object(self.encoding)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Members:
        return cls(**config | {"encoding": keras.saving.deserialize_keras_object(config["encoding"])})


def _of(field: str) -> np.ndarray:
    """Its value for each kind, in a shape that broadcasts against the weights."""
    return np.reshape([getattr(kind, field) for kind in KINDS], (-1, 1, 1, 1))


def _padded(values: tf.Tensor, kinds: range, among: range) -> tf.Tensor:
    return tf.pad(values, [[kinds.start - among.start, among.stop - kinds.stop], [0, 0], [0, 0], [0, 0]])


def _gain(fan_in: int) -> float:
    return 1 / (STORED_SIZE * math.sqrt(max(fan_in, 4)))
