"""The Variational Deficiency Bottleneck as a classifier."""

from typing import Any

import keras
import tensorflow as tf
import tensorflow_probability as tfp

from vdb_tf import checks
from vdb_tf.errors import InputError
from vdb_tf.model.bottleneck import Bottleneck
from vdb_tf.model.noise import Use


@keras.saving.register_keras_serializable(package="vdb_tf")
class DeficiencyBottleneck(Bottleneck):
    """A Gaussian bottleneck and a softmax decoder on any backbone. Labels are class indices.

    Args:
        backbone: A Keras layer or model that turns a batch of inputs into feature vectors.
        num_classes: The size of the softmax.
        latent_dim: K, the size of z.
        beta: β, the weight of the rate.
        num_samples: M, the samples of z for each example in training.
        objective: "vdb" (Eq. 5), "vib", "deterministic", or a function like those in `objectives`.
        schedule: "oneshot" or "sequential".
        encoder_steps: k, the encoder updates before each decoder update on the sequential schedule.
        eval_samples: L, the samples of z for each example in evaluating and predicting.
        seed: Sets the noise and the order of examples. The initial weights follow Keras's own seed.
    """

    def __init__(self, backbone: keras.Layer, num_classes: int = 10, **kwargs: Any) -> None:
        super().__init__(backbone, **kwargs)
        self.num_classes = checks.integer("num_classes", num_classes, minimum=2)
        self.decoder = keras.layers.Dense(self.num_classes, dtype="float32", name="decoder")

    def call(self, x: tf.Tensor, training: bool = False) -> tf.Tensor:
        """Class probabilities, [N, classes]."""
        return self.classify(self.encode(x, training))

    def classify(self, posterior: tfp.distributions.Distribution) -> tf.Tensor:
        """The mean of d(y|z) over one fixed table of L noise vectors, so an answer depends on its input alone.

        The table holds each vector and its negative. Otherwise its mean would push all answers the same way.
        """
        half = self.epsilon(Use.PREDICTING, 1, (self.eval_samples + 1) // 2)
        table = tf.concat([half, -half], axis=1)[:, : self.eval_samples]
        return self.prediction(self.decoder(self.sample(posterior, table)))

    def log_likelihood(self, decoded: tf.Tensor, x: tf.Tensor, y: tf.Tensor | None) -> tf.Tensor:
        if y is None or y.shape[1:] not in ((), (1,)):
            raise InputError(
                f"y: expected class indices of shape (batch,), received {y if y is None else y.shape}; "
                "for one-hot labels, pass y.argmax(axis=1)"
            )
        labels = tf.broadcast_to(tf.reshape(tf.cast(y, tf.int32), [-1, 1]), tf.shape(decoded)[:2])
        return -tf.nn.sparse_softmax_cross_entropy_with_logits(labels, decoded)

    def prediction(self, decoded: tf.Tensor) -> tf.Tensor:
        return tf.reduce_mean(tf.nn.softmax(decoded), axis=1)

    def compile(self, optimizer: str | keras.Optimizer = "adam", *, metrics: Any = None, **kwargs: Any) -> None:
        """As Keras's `compile`, with no `loss`. The metrics are accuracy unless others are given."""
        super().compile(optimizer, metrics=["accuracy"] if metrics is None else metrics, **kwargs)

    def compute_output_shape(self, input_shape: Any) -> tuple[None, int]:
        return (None, self.num_classes)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"num_classes": self.num_classes}
