"""The layers that the two backbones need beyond Keras's own."""

from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable(package="vdb_tf")
class FusedBatchNormalization(keras.layers.BatchNormalization):
    """Keras's default batch normalisation of [N, height, width, channels], as one TensorFlow operation."""

    def call(self, inputs: tf.Tensor, training: bool | None = None) -> tf.Tensor:
        training = bool(training and self.trainable)
        outputs, mean, variance = tf.compat.v1.nn.fused_batch_norm(
            inputs,
            self.gamma,
            self.beta,
            mean=None if training else self.moving_mean,
            variance=None if training else self.moving_variance,
            epsilon=self.epsilon,
            is_training=training,
        )
        if training:
            count = tf.cast(tf.reduce_prod(tf.shape(inputs)[:3]), tf.float32)
            biased_variance = variance * (count - 1) / count  # The operation divides by count − 1; Keras by count.
            for average, value in ((self.moving_mean, mean), (self.moving_variance, biased_variance)):
                average.assign(self.momentum * average + (1 - self.momentum) * value)
        return outputs


@keras.saving.register_keras_serializable(package="vdb_tf")
class PaddedShortcut(keras.layers.Layer):
    """He et al.'s option A: every second pixel, and twice the channels, the new ones zero."""

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        side = inputs.shape[-1] // 2
        every_second = tf.nn.avg_pool2d(inputs, 1, 2, "VALID")  # Several times quicker than a strided slice.
        return tf.pad(every_second, [[0, 0], [0, 0], [0, 0], [side, side]])

    def compute_output_shape(self, input_shape: tuple[Any, ...]) -> tuple[Any, ...]:
        batch, height, width, channels = input_shape
        return (batch, (height + 1) // 2, (width + 1) // 2, 2 * channels)


class RunningMoments(keras.layers.Layer):
    """The mean and the variance of each column, over all the batches that it has been shown."""

    def build(self, input_shape: tuple[Any, ...]) -> None:
        self.batches, self.mean, self.variance = (
            self.add_weight(shape, "zeros", trainable=False, autocast=False, aggregation="mean", name=name)
            for name, shape in (("batches", ()), ("mean", input_shape[1:]), ("variance", input_shape[1:]))
        )

    def update(self, inputs: tf.Tensor, weights: tf.Tensor | None = None) -> None:
        if weights is None:
            counts, (mean, variance) = 1.0, tf.nn.moments(inputs, axes=[0])
        else:  # A row of no weight may hold anything, such as −9999 for a missing value.
            weights = tf.cast(tf.abs(weights), inputs.dtype)[:, None]
            counts, (mean, variance) = tf.sign(tf.reduce_sum(weights)), tf.nn.weighted_moments(inputs, [0], weights)
        self.batches.assign_add(counts)
        shift, batches = mean - self.mean, tf.maximum(self.batches, 1)
        self.mean.assign_add(counts * shift / batches)
        spread = variance + shift**2 * (1 - 1 / batches)  # Welford's update, a batch at a time
        self.variance.assign_add(counts * (spread - self.variance) / batches)


@keras.saving.register_keras_serializable(package="vdb_tf")
class Standardization(RunningMoments):
    """Centres and scales each feature by all the training batches so far, so that its unit doesn't matter."""

    LIMIT = 10.0  # In standard deviations. It reins in a feature that hardly varied in training.

    def call(self, inputs: tf.Tensor, training: bool = False) -> tf.Tensor:
        if training:
            self.update(inputs)
        scores = tf.math.divide_no_nan(inputs - self.mean, tf.sqrt(self.variance))
        return tf.clip_by_value(scores, -self.LIMIT, self.LIMIT)

    def compute_output_shape(self, input_shape: tuple[Any, ...]) -> tuple[Any, ...]:
        return input_shape
