"""The objectives. Each takes a batch's `Terms` and β, and gives a loss for each example, in nats."""

import dataclasses
import functools
from collections.abc import Callable

import keras
import tensorflow as tf
import tensorflow_probability as tfp

from vdb_tf.errors import InputError
from vdb_tf.model.encoder import prior_of, rate_of


@dataclasses.dataclass
class Terms:
    """What an objective is made of, for N examples, M samples and K latent dimensions. All are float32.

    Attributes:
        posterior: e(z|x), a distribution with batch shape [N] and event shape [K].
        z: Its samples, [N, M, K].
        log_likelihood: log d(y|z) at each sample, [N, M].
    """

    posterior: tfp.distributions.Distribution
    z: tf.Tensor
    log_likelihood: tf.Tensor

    @functools.cached_property
    def rate(self) -> tf.Tensor:
        """KL(e(Z|x) ‖ r(Z)), [N]."""
        return rate_of(self.posterior)

    @functools.cached_property
    def log_ratio(self) -> tf.Tensor:
        """log e(z|x) − log r(z) at each sample, [N, M]. Its expectation is the rate."""
        z = tf.transpose(self.z, [1, 0, 2])
        return tf.transpose(self.posterior.log_prob(z) - prior_of(self.posterior).log_prob(z))


Objective = Callable[[Terms, float], tf.Tensor]


def log_mean_exp(values: tf.Tensor) -> tf.Tensor:
    """The logarithm of the mean over samples, without underflow: [N, M] to [N]."""
    return tf.reduce_logsumexp(values, axis=1) - tf.math.log(tf.cast(tf.shape(values)[1], values.dtype))


def vdb(terms: Terms, beta: float) -> tf.Tensor:
    """Eq. 5: the M samples are averaged inside the logarithm."""
    return -log_mean_exp(terms.log_likelihood) + beta * terms.rate


def vib(terms: Terms, beta: float) -> tf.Tensor:
    """The samples are averaged outside the logarithm. By Jensen's inequality, this is never below Eq. 5."""
    return -tf.reduce_mean(terms.log_likelihood, axis=1) + beta * terms.rate


def iwae(terms: Terms, beta: float) -> tf.Tensor:
    """The rate, too, goes inside the logarithm. At β = 1 this is the importance-weighted bound on −log p(x)."""
    return -log_mean_exp(terms.log_likelihood - beta * terms.log_ratio)


def deterministic(terms: Terms, beta: float) -> tf.Tensor:
    """The cross-entropy alone. A model with this objective adds no noise: z is the encoder's mean."""
    return -terms.log_likelihood[:, 0]


OBJECTIVES: dict[str, Objective] = {"vdb": vdb, "vib": vib, "iwae": iwae, "deterministic": deterministic}


def get(objective: str | Objective) -> Objective:
    if callable(objective):
        return objective
    if objective not in OBJECTIVES:
        raise InputError(f"objective: expected one of {', '.join(OBJECTIVES)}, or a function; received {objective!r}")
    return OBJECTIVES[objective]


def name_of(objective: Objective) -> str:
    """The name under which a model saves its objective. A function's code is never saved."""
    if objective in OBJECTIVES.values():
        return objective.__name__
    name = keras.saving.get_registered_name(objective if hasattr(objective, "__name__") else type(objective))
    return f"custom>{name}" if name in OBJECTIVES else name


def from_name(name: str) -> Objective:
    """The reverse of `name_of`. A model whose objective isn't registered still predicts, but can't be trained."""

    def unregistered(terms: Terms, beta: float) -> tf.Tensor:
        raise InputError(
            f"this model's objective, {name}, isn't known here: register the function with "
            "keras.saving.register_keras_serializable, or pass it to load_model in custom_objects"
        )

    unregistered.__name__ = name
    return OBJECTIVES.get(name) or keras.saving.get_registered_object(name.removeprefix("custom>")) or unregistered
