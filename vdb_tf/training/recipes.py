"""How a model is optimised, apart from its objective."""

import dataclasses
import math
from collections.abc import Callable

import keras
import tensorflow as tf

from vdb_tf.model.optimizers import FusedAdam
from vdb_tf.runs.settings import Settings


@dataclasses.dataclass(frozen=True)
class Recipe:
    """`decay(epochs done, epochs in all)` multiplies the learning rate. Fractions of an epoch count."""

    decay: Callable[[tf.Tensor, int], tf.Tensor]
    beta_1: float = 0.5
    weight_decay: float | None = None
    polyak_decay: float | None = None  # For each step. With None, the last weights are scored.
    shift_part: int = 8  # Augmentation moves an image by up to its size over this.

    def optimizer(self, settings: Settings, step: keras.Variable, steps_per_epoch: int) -> keras.Optimizer:
        """The rate follows the model's step, since neither optimiser of the sequential schedule sees them all."""

        def rate() -> tf.Tensor:
            epochs_done = tf.cast(step, tf.float64) / steps_per_epoch
            return tf.cast(settings.learning_rate * self.decay(epochs_done, settings.epochs), tf.float32)

        return FusedAdam(rate, beta_1=self.beta_1, weight_decay=self.weight_decay)


def _warm_up_then_cosine(done: tf.Tensor, total: int) -> tf.Tensor:
    progress = done / total
    return tf.minimum(0.01 + progress / 0.05, 1.0) * (1 + tf.cos(math.pi * progress)) / 2


_COSINE = Recipe(_warm_up_then_cosine, beta_1=0.9, weight_decay=0.05)

RECIPES = {
    "averaged": Recipe(lambda done, _: 0.97 ** tf.floor(done / 2), polyak_decay=0.999),
    "plain": Recipe(lambda done, _: tf.ones_like(done)),
    "cosine": _COSINE,
    "augmented": _COSINE,  # It differs in the default of the setting `augment`.
    "fast": dataclasses.replace(_COSINE, shift_part=16),  # A short run has no time to learn larger shifts.
}
