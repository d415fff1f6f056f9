"""The Polyak average of a model's weights."""

import contextlib
from collections.abc import Iterator

import keras
import tensorflow as tf


class PolyakAverage:
    """An exponential average that gives the initial weights no share, so that it is sound from the first epoch.

    With a `decay` of None it holds nothing, and the model's own weights stand.
    """

    def __init__(self, model: keras.Model, decay: float | None) -> None:
        self._decay = decay or 0.0
        self._weights = [weight for weight in model.weights if decay and weight.dtype == "float32"]
        self.variables = [tf.Variable(weight.numpy(), trainable=False) for weight in self._weights]

    @property
    def pairs(self) -> list[tuple[keras.Variable, tf.Variable]]:
        """Each weight, with its average."""
        return list(zip(self._weights, self.variables, strict=True))

    def update(self, new_steps: tf.Tensor, all_steps: tf.Tensor) -> None:
        """Counts the present weights for the last `new_steps` of `all_steps`."""
        new, whole = (1 - self._decay ** tf.cast(steps, tf.float64) for steps in (new_steps, all_steps))
        share = tf.cast(new / whole, tf.float32)
        for weight, average in self.pairs:
            average.assign_add(share * (weight.value - average))

    @contextlib.contextmanager
    def in_place(self) -> Iterator[None]:
        """Within the block, the model has the averaged weights."""
        originals = [tf.identity(weight.value) for weight in self._weights]
        self._assign(self.variables)
        try:
            yield
        finally:
            self._assign(originals)

    def _assign(self, values: list[tf.Tensor]) -> None:
        for weight, value in zip(self._weights, values, strict=True):
            weight.value.assign(tf.identity(value))
