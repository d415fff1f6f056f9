"""The Gaussian encoder e(z|x), and its rate against the reference r(z) = N(0, I)."""

from typing import Any

import keras
import tensorflow as tf
import tensorflow_probability as tfp
from tensorflow_probability import distributions as tfd

from vdb_tf.errors import InputError

SCALE_OFFSET = -5.0  # σ starts near softplus(−5) = 0.007, as in Deep VIB.
SCALE_FLOOR = -40.0  # Far below this, σ is zero in float32 and the rate is infinite.


class GaussianEncoder(keras.layers.Layer):
    """A backbone, then a linear layer with 2K outputs: the means, and the raw standard deviations."""

    def __init__(self, backbone: keras.Layer, latent_dim: int, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        self.backbone = backbone
        self.latent_dim = latent_dim
        self.head = keras.layers.Dense(2 * latent_dim, dtype=self.dtype_policy, name="head")

    def build(self, input_shape: Any) -> None:
        inputs = keras.tree.map_shape_structure(lambda shape: keras.KerasTensor((None, *shape[1:])), input_shape)
        features = self.backbone(inputs)
        if len(features.shape) != 2:
            raise InputError(
                f"backbone: expected feature vectors of shape (batch, features), received {features.shape}; "
                "end it with pooling or Flatten"
            )
        self.head.build(features.shape)

    def call(self, x: tf.Tensor, training: bool = False) -> tf.Tensor:
        """The parameters of e(z|x), [N, 2K], in float32 whatever the precision of the backbone."""
        return tf.cast(self.head(self.backbone(x, training=training)), tf.float32)

    def compute_output_shape(self, input_shape: Any) -> tuple[None, int]:
        return (None, 2 * self.latent_dim)


def gaussian(parameters: tf.Tensor) -> tfd.Distribution:
    """e(z|x) from the encoder's output, with σ = softplus(raw − 5): batch shape [N], event shape [K]."""
    mean, raw = tf.split(parameters, 2, axis=-1)
    # TFP's layers are Keras 2 layers. This one has no weights, so it is made afresh and never saved.
    layer = tfp.layers.IndependentNormal(mean.shape[-1], convert_to_tensor_fn=tfd.Distribution.mean, dtype="float32")
    return layer(tf.concat([mean, tf.maximum(raw + SCALE_OFFSET, SCALE_FLOOR)], axis=-1)).tensor_distribution


def prior_of(posterior: tfd.Distribution) -> tfd.Distribution:
    """r(z) = N(0, I)."""
    return tfd.Independent(tfd.Normal(tf.zeros(posterior.event_shape), 1.0), 1)


def rate_of(posterior: tfd.Distribution) -> tf.Tensor:
    """The analytic KL(e(Z|x) ‖ r(Z)) in nats, [N]. Its mean over x bounds I(Z;X) from above."""
    return tfd.kl_divergence(posterior, prior_of(posterior))
