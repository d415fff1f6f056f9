"""From a table's raw features, or any vectors, to what a network takes. It is the first layer of their backbone."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from vdb_tf.data.columns import MISSING, OTHER, Column, columns_from
from vdb_tf.model.keras_private import layers_in

ROWS_EXAMINED = 100_000
LIMIT = 6.0  # In standard deviations
RAMPS, MOST_RAMPS = 8, 256  # For each number, and in all


@keras.saving.register_keras_serializable(package="vdb_tf")
class TableEncoding(keras.layers.Layer):
    """[N, columns], as `data.Column` describes them, to finite features of about unit size. `fitted` makes one.

    In order: each number standardised, and 0 if it is missing; a centred indicator for each of `levels`; and `ramps`
    features for each number, which rise between neighbouring quantiles, so that a step or a skew is easy to learn.
    A category that training never saw sets none of its column's indicators.

    Args:
        columns: Those of the table, or none for plain vectors.
        numbers: The positions of the numbers.
        levels: A position and a raw value for each indicator: a category, or a missing cell of any column.
    """

    def __init__(
        self,
        columns: Sequence[Mapping[str, Any]],
        numbers: Sequence[int],
        levels: Sequence[Sequence[float]],
        ramps: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        self._config: Callable[[], dict[str, Any]] = lambda: {
            "columns": list(columns),
            "numbers": list(numbers),
            "levels": list(levels),
            "ramps": ramps,
        }
        self._numbers, self._levels = np.array(numbers, np.int32), np.array(levels, np.float32).reshape(-1, 2)
        self.ramps, count = ramps, len(numbers)
        shapes = {"centre": (count,), "unit": (count,), "shares": (len(levels),), "knots": (count, ramps + 1)}
        self.centre, self.unit, self.shares, self.knots, self.heights = (
            self.add_weight(shape, "zeros", trainable=False, autocast=False, name=name)
            for name, shape in (shapes | {"heights": (count, ramps)}).items()
        )
        self.built = True

    @classmethod
    def fitted(cls, examples: Any, columns: Sequence[Column] = (), with_ramps: bool = False) -> TableEncoding:
        """With the statistics of these training examples."""
        x = np.asarray(examples[:: -(-len(examples) // ROWS_EXAMINED)], np.float32)
        numbers = [each.position for each in columns if each.is_number] if columns else list(range(x.shape[1]))
        levels = [[each.position, MISSING] for each in columns if MISSING in x[:, each.position]]
        for each in (each for each in columns if not each.is_number):
            levels += [[each.position, int(code)] for code in np.unique(x[:, each.position]) if code >= OTHER]
        ramps = min(RAMPS, MOST_RAMPS // len(numbers)) if with_ramps and 0 < len(numbers) <= MOST_RAMPS / 2 else 0
        layer = cls([dataclasses.asdict(each) for each in columns], numbers, levels, ramps)
        layer.shares.assign([np.mean(x[:, int(at)] == code) for at, code in levels])
        if numbers:
            statistics = zip(*(_statistics(x[:, at], ramps) for at in numbers), strict=True)
            for weight, values in zip((layer.centre, layer.unit, layer.knots, layer.heights), statistics, strict=True):
                weight.assign(np.array(values))
        return layer

    @property
    def columns(self) -> tuple[Column, ...]:
        return columns_from(self._config()["columns"])

    @property
    def sources(self) -> np.ndarray:
        """For each output, the position of the raw feature that it comes from."""
        return np.concatenate([self._numbers, self._levels[:, 0].astype(np.int32), self._numbers.repeat(self.ramps)])

    @property
    def plain_width(self) -> int:
        """The number of outputs before the ramps."""
        return len(self._numbers) + len(self._levels)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        numbers, parts = tf.gather(x, self._numbers, axis=1), []
        numbers = tf.where(numbers == MISSING, self.centre, numbers)
        parts.append(tf.clip_by_value(tf.math.divide_no_nan(numbers - self.centre, self.unit), -LIMIT, LIMIT))
        if len(self._levels):
            hits = tf.gather(x, self._levels[:, 0].astype(np.int32), axis=1) == self._levels[:, 1]
            parts.append(2 * (tf.cast(hits, tf.float32) - self.shares))
        if self.ramps:
            start, slope = (
                tf.reshape(self.knots[:, :-1], [-1]),
                tf.reshape(self.knots[:, 1:] - self.knots[:, :-1], [-1]),
            )
            repeated = tf.gather(numbers, np.arange(len(self._numbers)).repeat(self.ramps), axis=1)
            risen = tf.clip_by_value((repeated - start) * tf.math.reciprocal_no_nan(slope), 0, 1)
            parts.append(risen - tf.reshape(self.heights, [-1]))
        return tf.concat(parts, axis=1)

    def compute_output_shape(self, input_shape: Any) -> tuple[Any, int]:
        return (input_shape[0], len(self.sources))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | self._config()


def columns_of(model: keras.Layer) -> tuple[Column, ...]:
    """Those of the table that a model was trained on, if it was. An encoding of frozen features has none."""
    return next((layer.columns for layer in layers_in(model) if isinstance(layer, TableEncoding) and layer.columns), ())


def _statistics(values: np.ndarray, ramps: int) -> tuple[float, float, np.ndarray, np.ndarray]:
    """A centre and a unit that a stray value doesn't set, the knots, and each ramp's mean height."""
    values = values[values != MISSING].astype(np.float64) if (values != MISSING).any() else np.zeros(1)
    low, high = np.quantile(values, [0.02, 0.98])
    tame = np.clip(values, 2 * low - high, 2 * high - low) if high > low else values
    unit = max(tame.std(), np.abs(tame - tame.mean()).max() / LIMIT)
    knots = np.unique(np.quantile(tame, np.linspace(0, 1, ramps + 1), method="nearest").astype(np.float32))
    knots = np.pad(knots, (0, ramps + 1 - len(knots)), "edge")
    widths = np.diff(knots)
    risen = np.clip((values[:, None] - knots[:-1]) / np.where(widths > 0, widths, np.inf), 0, 1)
    return tame.mean(), unit, knots, risen.mean(axis=0)
