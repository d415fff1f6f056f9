"""The bottleneck as one layer for any Keras model: a posterior, a prior and a control of β."""

import contextlib
import contextvars
import math
import random
from collections.abc import Iterator
from typing import Any

import keras
import tensorflow as tf
from tensorflow_probability import distributions as tfd

from vdb_tf import checks
from vdb_tf.errors import InputError
from vdb_tf.model import guards, keras_private, noise, posteriors, priors, rate_control, replicas
from vdb_tf.model.noise import Use
from vdb_tf.model.objectives import Terms
from vdb_tf.runs.defaults import WIDE_STDDEV

RATE_SAMPLES = 12  # For a prior whose rate is estimated, when the layer gives only the mean.

_reporting = contextvars.ContextVar("reporting", default=True)


@keras.saving.register_keras_serializable(package="vdb_tf")
class GaussianBottleneck(keras.layers.Layer):
    """Turns features, [N, F], into samples of z. It adds β · rate to the loss, and reports `rate_bits`.

    The loss is in nats. In a model with several, each reports `NAME_rate_bits`. When not training, an output
    depends on its input alone.

    Args:
        latent_dim: K, the size of z.
        beta: β, the weight of the rate: a number, which can be set later, or a function of the step, a tensor.
        num_samples: With None, the output is one sample, [N, K], and the mean when not training. With a number M,
            it is [N, M, K], from one fixed table of noise when not training. `SampleMean` averages them again.
        prior: "standard", "mixture", or a `vdb_tf.priors.Prior`. A conditional one needs `labels=` in training.
        posterior: "diagonal" or "full", the form of the covariance.
        target_rate_bits: If given, β is steered from its first value until the mean rate is this many bits.
        initial_stddev: Where σ starts. With None, at the paper's 0.007.
        seed: Sets the noise. By default it is drawn from Keras's own seed.
        step: A count of training steps to share with a model. By default the layer keeps its own.
    """

    def __init__(
        self,
        latent_dim: int = 32,
        beta: rate_control.Beta = 1e-3,
        num_samples: int | None = None,
        *,
        prior: str | priors.Prior = "standard",
        posterior: str | type[posteriors.Diagonal] = "diagonal",
        target_rate_bits: float | None = None,
        initial_stddev: float | None = WIDE_STDDEV,
        seed: int | None = None,
        step: keras.Variable | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(autocast=False, **kwargs)
        if not isinstance(posterior, type):
            posterior = posteriors.POSTERIORS[checks.choice("posterior", posterior, posteriors.POSTERIORS)]
        self.latent_dim = checks.size("latent_dim", latent_dim)
        self.num_samples = None if num_samples is None else checks.size("num_samples", num_samples)
        self.seed = random.randrange(2**31) if seed is None else checks.seed(seed)
        self.posterior = posterior(self.latent_dim, initial_stddev)
        self.dense = keras.layers.Dense(self.posterior.size, dtype=self.dtype_policy, name="dense")
        self.prior = priors.get(prior)
        self.control = rate_control.get(beta, target_rate_bits)
        self.stochastic = self.posterior.stochastic
        if self.stochastic:
            self.rate_tracker = keras.metrics.Mean(name="rate_bits")
        if self.prior.needs_labels:
            self.residual_tracker = keras.metrics.Mean(name="residual_bits")
        counter = noise.step_counter(self) if step is None else step
        self.step = lambda: counter  # Behind a function, or Keras would save a shared count as this layer's too.

    def __setattr__(self, name: str, value: Any) -> None:
        guards.set_once(self, name, ("latent_dim", "num_samples", "seed", "prior", "posterior"))
        super().__setattr__(name, value)

    @property
    def beta(self) -> float:
        """β as it is now. It can be set at any time, as by a callback."""
        return float(self.control.beta(self.step()))

    @beta.setter
    def beta(self, value: float) -> None:
        self.control.set(value)

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        if len(input_shape) != 2:
            raise InputError(
                f"{self.name}: expected feature vectors of shape (batch, features), received {tuple(input_shape)}; "
                "put pooling or Flatten before it"
            )
        for part, shape in ((self.dense, input_shape), (self.prior, (None, self.latent_dim))):
            if not part.built:
                part.build(shape)

    def call(self, features: tf.Tensor, labels: tf.Tensor | None = None, training: bool = False) -> tf.Tensor:
        """[N, F] to z: [N, K], or [N, M, K] with `num_samples`. A conditional prior takes `labels`, [N] or one-hot."""
        posterior = self.encode(features)
        if training:
            epsilon = self.training_noise(tf.shape(features)[0], self.num_samples or 1)
        else:
            epsilon = self.fixed_noise(self.num_samples or RATE_SAMPLES)
        if labels is not None and self.prior.needs_labels:
            labels = guards.class_indices(labels, self.prior.components)
        terms = self.terms_of(posterior, labels, epsilon)
        self.penalise(terms, training)
        z = terms.z if self.num_samples else terms.z[:, 0] if training else posterior.mean()
        return tf.cast(z, self.compute_dtype)

    def encode(self, features: tf.Tensor) -> tfd.Distribution:
        """[N, F] to e(z|x), with batch shape [N] and event shape [K], in float32 whatever the precision."""
        return self.posterior(tf.cast(self.dense(features), tf.float32))

    def terms_of(self, posterior: tfd.Distribution, y: tf.Tensor | None, epsilon: tf.Tensor) -> Terms:
        """The layer's share of a forward pass: z, [N, M, K], and the rates, for ε of shape [N or 1, M, K]."""
        return Terms(posterior, self.posterior.sample(posterior, epsilon), None, self.prior, y)

    def epsilon(
        self, use: Use, rows: noise.Integer, samples: int, seed: int | None = None, width: int = 0, **position: Any
    ) -> tf.Tensor:
        """ε for `rows` examples: [rows, samples, K], or that `width`. For a point mass, one sample of zeros."""
        shape = samples, width or self.latent_dim
        return self.posterior.epsilon(self.seed if seed is None else seed, use, rows, shape, **position)

    def training_noise(self, rows: noise.Integer, samples: int, width: int = 0) -> tf.Tensor:
        """ε for this training step and this replica: [rows, samples, K], or that `width`."""
        return self.epsilon(Use.TRAINING, rows, samples, width=width, step=self.step(), first_row=replicas.first_row())

    def fixed_noise(self, samples: int) -> tf.Tensor:
        """One table for all inputs, [1, samples, K]. Each vector has its negative, so the table favours no answer."""
        half = self.epsilon(Use.PREDICTING, 1, (samples + 1) // 2)
        return tf.concat([half, -half], axis=1)[:, :samples]

    def current_beta(self) -> tf.Tensor:
        """β as a float32 scalar, for use inside a compiled step."""
        return tf.cast(self.control.beta(self.step()), tf.float32)

    def penalise(self, terms: Terms, training: bool) -> None:
        """Adds β times the batch's mean rate, in nats, to the loss of whichever model is being fitted."""
        if not _reporting.get():
            return
        if training and self.prior.needs_labels and terms.y is None:
            raise InputError(
                f"{self.name}: its conditional prior needs labels: give the layer labels=, or use the model's fit"
            )
        self.add_loss(self.current_beta() * tf.math.divide_no_nan(tf.reduce_sum(terms.rate), _count(terms.rate)))
        self._meet_the_others()
        self.record(terms.rates)
        if training:
            self.advance(terms.rates)

    def record(self, rates: dict[str, tf.Tensor]) -> None:
        """Reports a batch's `Terms.rates`, which are in nats, as metrics in bits."""
        for name, nats in rates.items():
            getattr(self, f"{name}_tracker").update_state(nats / math.log(2))

    def advance(self, rates: dict[str, tf.Tensor]) -> None:
        """Ends a training step: the control of β sees its rate, and the count moves on."""
        if self.stochastic and self.trainable:
            self.control.observe(rates["rate"] / math.log(2))
        self.step().assign_add(1)

    def _meet_the_others(self) -> None:
        """Keras shows only one of the metrics that share a name, and can't load a prior that two layers share."""
        layers = keras_private.layers_in(keras_private.outermost(self))
        others = [layer for layer in layers if isinstance(layer, GaussianBottleneck) and layer is not self]
        if self.prior.weights and any(other.prior is self.prior for other in others):
            raise InputError(f"{self.name}: expected a prior of its own, received one that another layer has too")
        prefix = f"{self.name}_" if others else ""
        for metric, name in zip(self.metrics, ("rate_bits", "residual_bits"), strict=False):
            metric.name = prefix + name

    def compute_output_shape(self, features_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (features_shape[0], *([self.num_samples] if self.num_samples else []), self.latent_dim)

    def parts_config(self) -> dict[str, Any]:
        """The arguments that a model passes on to this layer."""
        return {
            "latent_dim": self.latent_dim,
            "beta": self.control.stored(self.step()),
            "prior": keras.saving.serialize_keras_object(self.prior),
            "posterior": self.posterior.name,
            "target_rate_bits": self.control.target_rate_bits,
            "initial_stddev": self.posterior.initial_stddev,
            "seed": self.seed,
        }

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | self.parts_config() | {"num_samples": self.num_samples}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> GaussianBottleneck:
        return cls(**config | {"prior": keras.saving.deserialize_keras_object(config["prior"])})


@keras.saving.register_keras_serializable(package="vdb_tf")
class SampleMean(keras.layers.Layer):
    """The mean over the M samples, [N, M, ...] to [N, ...]. After a softmax, cross-entropy on it is Eq. 5."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{"dtype": "float32"} | kwargs, autocast=False)

    def call(self, samples: tf.Tensor) -> tf.Tensor:
        """[N, M, ...] to float32 [N, ...]."""
        self.compute_output_shape(samples.shape)
        return sample_mean(samples)

    def compute_output_shape(self, input_shape: Any) -> tuple[int | None, ...]:
        if len(input_shape) < 3:
            raise InputError(
                f"{self.name}: expected the shape (batch, samples, ...), received {tuple(input_shape)}; "
                "give the bottleneck num_samples"
            )
        return (input_shape[0], *input_shape[2:])


@contextlib.contextmanager
def without_reports() -> Iterator[None]:
    """Meanwhile no bottleneck adds a loss or updates a metric, so a graph that is traced changes no variable."""
    token = _reporting.set(False)
    try:
        yield
    finally:
        _reporting.reset(token)


def sample_mean(samples: tf.Tensor) -> tf.Tensor:
    """In float32. Keras's cross-entropy clips probabilities at 1e-7, so the mean of a softmax brings its logarithm."""
    mean = tf.reduce_mean(tf.cast(samples, tf.float32), axis=1)
    if not tf.executing_eagerly() and tf.is_symbolic_tensor(samples) and samples.op.type == "Softmax":
        log_each = tf.nn.log_softmax(tf.cast(samples.op.inputs[0], tf.float32))
        keras_private.attach_logits(mean, tf.reduce_logsumexp(log_each, axis=1))
    return mean


def _count(values: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.size(values), values.dtype)
