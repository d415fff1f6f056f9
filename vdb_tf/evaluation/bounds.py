"""A model's variational bounds, read as code lengths. All information is in bits."""

import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np
import scipy.special
import tensorflow as tf

from vdb_tf import checks
from vdb_tf.errors import InputError
from vdb_tf.model import Autoencoder, Terms
from vdb_tf.model.bottleneck import Bottleneck
from vdb_tf.model.noise import Use

LATENT_STEP = 1 / 32  # To be sent, z must be rounded. This is the grid of the coder.
DECODED_AT_ONCE = 250


class Lengths(NamedTuple):
    """One value for each example. The message is the image for an autoencoder, and the label for a classifier."""

    rate_bits: np.ndarray  # KL(e(Z|x) ‖ r(Z))
    distortion_bits: np.ndarray  # The mean of −log d(message|z) over L samples
    returned_bits: np.ndarray  # The entropy of e(z|x) on the grid
    importance_bound_bits: np.ndarray  # −log of the mean of r(z) d(message|z) / e(z|x) over the same samples


@dataclasses.dataclass(frozen=True)
class Bounds:
    """The means of `Lengths`, and what follows from them. None of them depends on the objective of training."""

    rate_bits: float
    distortion_bits: float
    returned_bits: float
    importance_bound_bits: float
    num_pixels: int

    @property
    def negative_elbo_bits(self) -> float:
        return self.rate_bits + self.distortion_bits

    def named(self, split: str) -> dict[str, Any]:
        """An autoencoder's scores, under names such as `test_rate_bits` and `test_rate_bits_per_pixel`."""
        names = ("rate_bits", "distortion_bits", "negative_elbo_bits", "importance_bound_bits")
        per_image = {f"{split}_{name}": getattr(self, name) for name in names}
        return per_image | {f"{name}_per_pixel": value / self.num_pixels for name, value in per_image.items()}

    def account(self) -> dict[str, float]:
        """As `theory.code_lengths`, with the importance bound for −log p(x). So the true gap is at least this one."""
        return {
            "two_part_bits": self.negative_elbo_bits + self.returned_bits,
            "returned_bits": self.returned_bits,
            "bits_back_bits": self.negative_elbo_bits,
            "ideal_bits": self.importance_bound_bits,
            "gap_bits": self.negative_elbo_bits - self.importance_bound_bits,
        }


class BoundScorer:
    """Scores one model many times, with separate, seeded noise for each example. The options are as for `Scorer`."""

    def __init__(
        self, model: Bottleneck, *, eval_samples: int | None = None, seed: int | None = None, batch_size: int = 250
    ) -> None:
        if not model.stochastic:
            raise InputError("model: expected one with a rate, received one with the deterministic objective")
        self.model = model
        self.eval_samples = model.eval_samples if eval_samples is None else checks.size("eval_samples", eval_samples)
        self.seed = model.seed if seed is None else checks.seed(seed)
        self._batch_size = min(checks.integer("batch_size", batch_size), max(1, DECODED_AT_ONCE // self.eval_samples))
        self._encode = tf.function(self._encoded, reduce_retracing=True, autograph=False)
        self._decode = tf.function(self._decoded, reduce_retracing=True, autograph=False)

    def score(self, images: np.ndarray, labels: Any = None) -> Bounds:
        lengths = self.lengths(images, labels)
        means = {name: float(column.mean(dtype=np.float64)) for name, column in lengths._asdict().items()}
        return Bounds(**means, num_pixels=math.prod(images.shape) // len(lengths.rate_bits))

    def lengths(self, images: np.ndarray, labels: Any = None) -> Lengths:
        if isinstance(self.model, Autoencoder):
            images = self.model.checked(images)
            labels = np.zeros(len(images), np.int64)
        if labels is None or not 0 < len(images) == len(labels):
            received = None if labels is None else len(labels)
            raise InputError(f"labels: expected one for each of {len(images)} examples, received {received}")
        size, labels = self._batch_size, np.asarray(labels)
        batches = [
            self._batch(np.asarray(images[start : start + size]), labels[start : start + size], start)
            for start in range(0, len(images), size)
        ]
        return Lengths(*(np.concatenate(column) / math.log(2) for column in zip(*batches, strict=True)))

    def _batch(self, x: np.ndarray, y: np.ndarray, first_row: int) -> tuple[np.ndarray, ...]:
        """The fields of `Lengths`, in nats."""
        z, log_ratio, rate, entropy = (part.numpy() for part in self._encode(x, np.int64(first_row)))
        parts = np.array_split(z, math.ceil(self.eval_samples / DECODED_AT_ONCE), axis=1)
        log_likelihood = np.concatenate([self._decode(part, x, y) for part in parts], axis=1, dtype=np.float64)
        log_evidence = scipy.special.logsumexp(log_likelihood - log_ratio, axis=1, b=1 / self.eval_samples)
        return rate, -log_likelihood.mean(axis=1), entropy, -log_evidence

    def _encoded(self, x: tf.Tensor, first_row: tf.Tensor) -> tuple[tf.Tensor, ...]:
        model, posterior = self.model, self.model.encode(x)
        epsilon = model.epsilon(Use.SCORING, tf.shape(x)[0], self.eval_samples, seed=self.seed, first_row=first_row)
        terms = Terms(posterior, model.sample(posterior, epsilon), log_likelihood=None)
        entropies = tf.maximum(posterior.distribution.entropy() - math.log(LATENT_STEP), 0.0)
        return terms.z, terms.log_ratio, terms.rate, tf.reduce_sum(entropies, axis=1)

    def _decoded(self, z: tf.Tensor, x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        return self.model.log_likelihood(self.model.decoder(z), x, y)
