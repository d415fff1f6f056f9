"""A quicker Adam, and the decoder's own optimiser for the sequential schedule."""

from typing import Any

import keras
import tensorflow as tf

from vdb_tf.errors import InputError
from vdb_tf.model import keras_private


@keras.saving.register_keras_serializable(package="vdb_tf")
class FusedAdam(keras.optimizers.Adam):
    """Keras's Adam, with each weight's update done in one pass over memory rather than a dozen."""

    def update_step(self, gradient: Any, variable: tf.Variable, learning_rate: tf.Tensor) -> None:
        if self.amsgrad or isinstance(gradient, tf.IndexedSlices):
            return super().update_step(gradient, variable, learning_rate)
        momentum, velocity = keras_private.moments_of(self, variable)
        step = tf.cast(self.iterations + 1, variable.dtype)
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=momentum.value.handle,
            v=velocity.value.handle,
            beta1_power=self.beta_1**step,
            beta2_power=self.beta_2**step,
            lr=tf.cast(learning_rate, variable.dtype),
            beta1=self.beta_1,
            beta2=self.beta_2,
            epsilon=self.epsilon,
            grad=tf.cast(gradient, variable.dtype),
        )


def follower(leader: keras.Optimizer) -> keras.Optimizer:
    """An optimiser with the settings of `leader` and a state of its own, that always uses the leader's rate.

    So learning-rate callbacks and schedules, which know of one optimiser only, reach both.
    """
    if isinstance(leader, keras.optimizers.LossScaleOptimizer):
        return type(leader)(follower(leader.inner_optimizer), leader.initial_scale, leader.dynamic_growth_steps)
    if leader.use_ema:  # Keras would swap in the averages of one optimiser only.
        raise InputError("optimizer: expected use_ema=False on the sequential schedule, which has two optimisers")
    optimizer = type(leader)(**leader.get_config() | {"learning_rate": lambda: leader.learning_rate, "name": None})
    keras_private.share_decay_exclusions(leader, optimizer)
    return optimizer
