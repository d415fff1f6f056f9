"""The head: from z to d(y|z). It knows the log-likelihood, the prediction, and what a valid y is."""

from typing import Any

import keras
import tensorflow as tf
from tensorflow_probability import distributions as tfd

from vdb_tf import checks
from vdb_tf.errors import InputError
from vdb_tf.model import guards, metrics
from vdb_tf.model.bottleneck_layer import sample_mean
from vdb_tf.model.layers import RunningMoments

HIDDEN_UNITS = 64

type Decoder = str | keras.Layer


class Head(keras.layers.Layer):
    """Calling it decodes: [N, M, K] to the parameters of d(y|z), [N, M, outputs], in float32.

    `decoder` is "linear", "mlp" (two hidden layers), or any layer from [batch, K] to [batch, outputs].
    """

    num_classes: int | None = None

    def __init__(self, decoder: Decoder, outputs: int) -> None:
        super().__init__(dtype="float32", name="head")
        self.outputs = outputs
        self.decoder = decoder if isinstance(decoder, keras.Layer) else _named_decoder(decoder, outputs)

    def build(self, shape: tuple[Any, ...]) -> None:
        received = self.decoder(keras.KerasTensor((None, shape[-1]))).shape
        if received[1:] != (self.outputs,):
            raise InputError(f"decoder: expected an output of shape (batch, {self.outputs}), received {received}")

    def call(self, z: tf.Tensor, training: bool = False) -> tf.Tensor:
        if isinstance(self.decoder, keras.layers.Dense):
            return tf.cast(self.decoder(z), tf.float32)
        decoded = self.decoder(tf.reshape(z, [-1, z.shape[-1]]), training=training)
        return tf.reshape(tf.cast(decoded, tf.float32), [tf.shape(z)[0], z.shape[1], self.outputs])

    def noise_width(self, latent_dim: int, num_samples: int) -> int:
        """K, or the number of outputs where `draw` is possible and quicker than sampling z."""
        linear = type(self.decoder) is keras.layers.Dense and self.decoder.activation is keras.activations.linear
        possible = linear and self.outputs < latent_dim and self.decoder.activity_regularizer is None
        # A Cholesky factor costs about as much as ten noise values for each entry, and a GPU makes noise for nothing.
        quicker = num_samples * latent_dim > 10 * self.outputs**2 and not tf.config.list_physical_devices("GPU")
        return self.outputs if possible and quicker else latent_dim

    def draw(self, posterior: tfd.Distribution, epsilon: tf.Tensor) -> tf.Tensor:
        """What a linear decoder W would give for samples of a diagonal posterior, from ε of shape [N, M, outputs].

        Its outputs are Gaussian, with the covariance Wᵀ diag(σ²) W. That may be all but singular, so the diagonal gets
        twice what rounding a sum of K terms can take away, and the factor is found in float64.
        """
        w = tf.cast(self.decoder.kernel, tf.float32)
        products = tf.reshape(w[:, :, None] * w[:, None, :], [-1, self.outputs**2])
        covariance = tf.reshape(tf.square(posterior.stddev()) @ products, [-1, self.outputs, self.outputs])
        rounding = 2.0**-23 * w.shape[0] * tf.linalg.trace(tf.stop_gradient(covariance)) + 1e-30
        covariance += rounding[:, None, None] * tf.eye(self.outputs)
        factor = tf.cast(tf.linalg.cholesky(tf.cast(covariance, tf.float64)), tf.float32)
        return self(posterior.mean()[:, None]) + tf.matmul(epsilon, factor, transpose_b=True)

    def target(self, x: Any, y: Any) -> tf.Tensor:
        """y as the other methods take it, or an error."""
        raise NotImplementedError

    def observe(self, y: tf.Tensor, weights: tf.Tensor | None = None) -> None:
        """Is shown the targets and the sample weights of every training step, before it."""

    def log_likelihood(self, decoded: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        """log d(y|z) in nats, [N, M]."""
        raise NotImplementedError

    def prediction(self, decoded: tf.Tensor) -> tf.Tensor:
        """The model's answer, from all the samples."""
        raise NotImplementedError

    def default_metrics(self) -> list[Any] | None:
        """For a `compile` that is given none."""
        return None

    def compiled_metrics(self, given: Any) -> Any:
        """What `compile` passes on to Keras for the metrics that it was given."""
        return given


class Classes(Head):
    """A softmax. y is class indices or one-hot rows."""

    num_classes: int

    def __init__(self, num_classes: int, decoder: Decoder = "linear") -> None:
        super().__init__(decoder, checks.integer("num_classes", num_classes, minimum=2))
        self.num_classes = self.outputs

    def build(self, shape: tuple[Any, ...]) -> None:
        super().build(shape)
        traced = tf.function(self.decoder, autograph=False).get_concrete_function(tf.TensorSpec([None, shape[-1]]))
        if traced.outputs[0].op.inputs[0].op.type == "Softmax":
            raise InputError("decoder: expected one that gives logits, received one that ends in a softmax")

    def target(self, x: Any, y: Any) -> tf.Tensor:
        return guards.class_indices(y, self.num_classes)

    def log_likelihood(self, decoded: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        labels = tf.broadcast_to(y[:, None], tf.shape(decoded)[:2])
        return -tf.nn.sparse_softmax_cross_entropy_with_logits(labels, decoded)

    def prediction(self, decoded: tf.Tensor) -> tf.Tensor:
        """Class probabilities, [N, classes]."""
        return sample_mean(tf.nn.softmax(decoded))

    def default_metrics(self) -> list[Any]:
        return ["accuracy"]

    def compiled_metrics(self, given: Any) -> Any:
        return metrics.for_classes(given, self.num_classes)


class RealNumbers(Head):
    """A Gaussian for each output. It works in units of the targets' own spread, so theirs doesn't matter."""

    SMALLEST_STDDEV = 1e-3  # In those units

    def __init__(self, output_dim: int, decoder: Decoder = "mlp") -> None:
        super().__init__(decoder, 2 * checks.size("output_dim", output_dim))
        self.output_dim = self.outputs // 2
        self.moments = RunningMoments(dtype="float64", name="moments")
        self.moments.build((None, output_dim))

    def target(self, x: Any, y: Any) -> tf.Tensor:
        y = None if y is None else tf.convert_to_tensor(y)
        if y is None or y.dtype == tf.string or (tuple(y.shape[1:]) or (1,)) != (self.output_dim,):
            raise InputError(
                f"y: expected numbers of shape (batch, {self.output_dim}), received {y if y is None else y.shape}"
            )
        y = tf.reshape(tf.cast(y, tf.float64), [-1, self.output_dim])
        return guards.require(tf.reduce_all(tf.math.is_finite(y)), "y: expected finite numbers, not NaN or infinity", y)

    def observe(self, y: tf.Tensor, weights: tf.Tensor | None = None) -> None:
        if self.trainable:
            self.moments.update(y, weights)

    def log_likelihood(self, decoded: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        scores = tf.cast((y - self.moments.mean) / self._unit(), tf.float32)
        log_unit = tf.cast(tf.math.log(self._unit()), tf.float32)
        return tf.reduce_sum(self._standardised(decoded).log_prob(scores[:, None]) - log_unit, axis=2)

    def prediction(self, decoded: tf.Tensor) -> tf.Tensor:
        """The mean, [N, outputs]."""
        return self._in_own_unit(tf.reduce_mean(self._standardised(decoded).loc, axis=1))

    def stddev(self, decoded: tf.Tensor) -> tf.Tensor:
        """The standard deviation of p(y|x), [N, outputs]."""
        each = self._standardised(decoded)
        variance = tf.reduce_mean(each.variance(), axis=1) + tf.math.reduce_variance(each.loc, axis=1)
        return tf.sqrt(variance) * tf.cast(self._unit(), tf.float32)

    def distribution(self, decoded: tf.Tensor) -> tfd.Distribution:
        """p(y|x), the equal mixture of d(y|z) over the samples: batch shape [N], event shape [outputs]."""
        each = self._standardised(decoded)
        normals = tfd.Normal(self._in_own_unit(each.loc), each.scale * tf.cast(self._unit(), tf.float32))
        return tfd.MixtureSameFamily(tfd.Categorical(tf.zeros_like(decoded[..., 0])), tfd.Independent(normals, 1))

    def default_metrics(self) -> list[Any]:
        return [keras.metrics.RootMeanSquaredError(name="rmse")]

    def _standardised(self, decoded: tf.Tensor) -> tfd.Normal:
        mean, raw = tf.split(decoded, 2, axis=-1)
        return tfd.Normal(mean, tf.nn.softplus(raw) + self.SMALLEST_STDDEV)

    def _unit(self) -> tf.Tensor:
        return tf.sqrt(tf.where(self.moments.variance > 0, self.moments.variance, 1))

    def _in_own_unit(self, scores: tf.Tensor) -> tf.Tensor:
        return tf.cast(self.moments.mean + self._unit() * tf.cast(scores, tf.float64), tf.float32)


def _named_decoder(name: str, outputs: int) -> keras.Layer:
    if checks.choice("decoder", name, ("linear", "mlp")) == "linear":
        return keras.layers.Dense(outputs, dtype="float32", name="decoder")
    hidden = [keras.layers.Dense(HIDDEN_UNITS, activation="relu", dtype="float32") for _ in range(2)]
    decoder = keras.Sequential([*hidden, keras.layers.Dense(outputs, dtype="float32")], name="decoder")
    decoder.dtype_policy = "float32"
    return decoder
