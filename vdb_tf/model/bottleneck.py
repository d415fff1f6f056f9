"""An encoder and a decoder trained through a stochastic bottleneck, on either of the paper's schedules."""

import math
from typing import Any, Self

import keras
import tensorflow as tf
import tensorflow_probability as tfp

from vdb_tf import checks
from vdb_tf.errors import InputError
from vdb_tf.model import noise, objectives, replicas
from vdb_tf.model.encoder import GaussianEncoder, gaussian
from vdb_tf.model.objectives import Objective, Terms
from vdb_tf.model.two_sided import TwoSidedModel

PLAIN_SETTINGS = ("latent_dim", "beta", "num_samples", "schedule", "encoder_steps", "eval_samples", "seed")

Batch = tuple[tf.Tensor, tf.Tensor | None, tf.Tensor | None]  # x, y and the sample weights


class Bottleneck(TwoSidedModel):
    """Everything but the decoder's meaning: a subclass gives `decoder`, `log_likelihood` and `call`.

    `DeficiencyBottleneck` describes the arguments.
    """

    def __init__(
        self,
        backbone: keras.Layer,
        *,
        latent_dim: int = 256,
        beta: float = 1e-3,
        num_samples: int = 12,
        objective: str | Objective = "vdb",
        schedule: str = "oneshot",
        encoder_steps: int = 10,
        eval_samples: int = 12,
        seed: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(schedule, seed, **kwargs)
        self.autocast = False  # The backbone decides how its inputs are cast.
        self.latent_dim = checks.size("latent_dim", latent_dim)
        self.beta = checks.real("beta", beta)
        self.num_samples = checks.size("num_samples", num_samples)
        self.objective = objectives.get(objective)
        self.encoder_steps = checks.integer("encoder_steps", encoder_steps)
        self.eval_samples = checks.size("eval_samples", eval_samples)
        self.encoder = GaussianEncoder(backbone, self.latent_dim, dtype=self.dtype_policy, name="encoder")
        self.stochastic = self.objective is not objectives.deterministic
        if self.stochastic:
            self.rate_tracker = keras.metrics.Mean(name="rate_bits")

    def log_likelihood(self, decoded: tf.Tensor, x: tf.Tensor, y: tf.Tensor | None) -> tf.Tensor:
        """log d(y|z) in nats, [N, M], from the decoder's output for z of shape [N, M, K]."""
        raise NotImplementedError

    def prediction(self, decoded: tf.Tensor) -> tf.Tensor | None:
        """What compiled metrics compare with y, from the same output."""
        return None

    def encode(self, x: Any, training: bool = False) -> tfp.distributions.Distribution:
        """e(z|x): batch shape [N], event shape [K]. With the deterministic objective, a point mass."""
        self._build_for(x)
        posterior = gaussian(self.encoder(x, training=training))
        return posterior if self.stochastic else tfp.distributions.VectorDeterministic(posterior.mean())

    def sample(self, posterior: tfp.distributions.Distribution, epsilon: tf.Tensor) -> tf.Tensor:
        """The paper's z = f(x, ε) = μ + σε: [N, M, K], for ε of shape [N or 1, M, K]."""
        return posterior.mean()[:, None] + posterior.stddev()[:, None] * epsilon

    def epsilon(
        self, use: noise.Use, rows: noise.Integer, samples: int, *, seed: int | None = None, **position: noise.Integer
    ) -> tf.Tensor:
        """ε for `rows` examples: [rows, samples, K]. With the deterministic objective, one sample of zeros."""
        if not self.stochastic:
            return tf.zeros([rows, 1, self.latent_dim])
        return noise.normal(self.seed if seed is None else seed, use, rows, (samples, self.latent_dim), **position)

    def train_step(self, data: Any) -> dict[str, tf.Tensor]:
        """Oneshot updates both networks. Sequential updates the encoder k times, then the decoder once."""
        batch = self._unpack(data)
        if self.schedule == "oneshot":
            losses, rate, prediction = self._update(batch, self.optimizer, self.trainable_weights)
        else:
            losses, rate, prediction = replicas.branch(
                self.step % (self.encoder_steps + 1) < self.encoder_steps,
                lambda: self._update(batch, self.optimizer, self.encoder.trainable_weights),
                lambda: self._update(batch, self.decoder_optimizer, self.decoder.trainable_weights),
            )
        self.step.assign_add(1)
        return self._track(batch, losses, rate, prediction)

    def test_step(self, data: Any) -> dict[str, tf.Tensor]:
        """The loss at M samples and the metrics at L. An example's noise depends on its position alone."""
        x, y, weights = batch = self._unpack(data)
        position = replicas.first_row() + tf.cast(self._loss_tracker.count, tf.int64)
        samples = max(self.num_samples, self.eval_samples)
        posterior = self.encode(x)
        z = self.sample(posterior, self.epsilon(noise.Use.SCORING, _rows(x), samples, first_row=position))
        decoded = self.decoder(z)
        first_m = slice(None), slice(self.num_samples)
        terms = Terms(posterior, z[first_m], self.log_likelihood(decoded[first_m], x, y))
        prediction = self.prediction(decoded[:, : self.eval_samples])
        return self._track(batch, self._losses_of(terms, weights), self._rate_of(terms), prediction)

    def _update(self, batch: Batch, optimizer: keras.Optimizer, variables: list[keras.Variable]) -> tuple[Any, ...]:
        """One gradient step on `variables`. Only they are watched, so nothing else is backpropagated through."""
        x, y, weights = batch
        epsilon = self.epsilon(
            noise.Use.TRAINING, _rows(x), self.num_samples, step=self.step, first_row=replicas.first_row()
        )
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch([variable.value for variable in variables])
            posterior = self.encode(x, training=True)
            z = self.sample(posterior, epsilon)
            decoded = self.decoder(z, training=True)
            terms = Terms(posterior, z, self.log_likelihood(decoded, x, y))
            losses = self._losses_of(terms, weights)
            loss = optimizer.scale_loss(replicas.share_of_mean(losses))
        optimizer.apply(tape.gradient(loss, variables), variables)
        return losses, self._rate_of(terms), self.prediction(decoded)

    def _losses_of(self, terms: Terms, weights: tf.Tensor | None) -> tf.Tensor:
        losses = self.objective(terms, self.beta)
        if losses.shape.rank != 1:
            raise InputError(f"objective: expected a loss for each example, received the shape {losses.shape}")
        if weights is not None:
            losses *= tf.cast(tf.reshape(weights, [-1]), tf.float32)
        return sum((tf.cast(tf.reduce_sum(penalty), tf.float32) for penalty in self.losses), start=losses)

    def _rate_of(self, terms: Terms) -> tf.Tensor | None:
        return terms.rate if self.stochastic else None

    def _unpack(self, data: Any) -> Batch:
        batch = keras.utils.unpack_x_y_sample_weight(data)
        self._build_for(batch[0])
        self._clear_losses()
        return batch

    def _track(self, batch: Batch, losses: tf.Tensor, rate: Any, prediction: Any) -> dict[str, tf.Tensor]:
        self._loss_tracker.update_state(losses)
        if self.stochastic:
            self.rate_tracker.update_state(rate / math.log(2))
        x, y, weights = batch
        return self.compute_metrics(x, y, prediction, weights)

    def _build_for(self, x: Any) -> None:
        if not self.built:
            self.build(keras.tree.map_structure(lambda leaf: tuple(leaf.shape), x))

    def build(self, input_shape: Any) -> None:
        self.encoder.build(input_shape)
        self.decoder.build((None, None, self.latent_dim))
        self._build_optimizers()

    def get_config(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in (*PLAIN_SETTINGS, "name", "trainable")} | {
            "backbone": keras.saving.serialize_keras_object(self.encoder.backbone),
            "objective": objectives.name_of(self.objective),
            "dtype": self.dtype_policy.name,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        backbone = keras.saving.deserialize_keras_object(config["backbone"])
        parts: dict[str, Any] = {"backbone": backbone, "objective": objectives.from_name(config["objective"])}
        return cls(**config | parts)


def _rows(x: Any) -> tf.Tensor:
    """The size of a batch, which may be a list or a dictionary of inputs."""
    return tf.shape(keras.tree.flatten(x)[0])[0]
