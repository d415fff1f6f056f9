"""Runs a classifier over labelled examples, with separate, seeded noise for each."""

import functools
import math
from typing import Any

import numpy as np
import tensorflow as tf

from vdb_tf import checks
from vdb_tf.errors import InputError
from vdb_tf.evaluation.scores import Outcomes, Scores
from vdb_tf.model import DeficiencyBottleneck
from vdb_tf.model.encoder import rate_of
from vdb_tf.model.noise import Use
from vdb_tf.model.objectives import log_mean_exp

NOISE_BYTES = 2**27  # The most noise held at once: enough for 10,000 examples at L = 12 and K = 256.


class Scorer:
    """Scores one model many times, with one compiled graph and one draw of the noise.

    `eval_samples` (L) and `seed` are the model's unless given. `batch_size` changes no score.
    """

    def __init__(
        self,
        model: DeficiencyBottleneck,
        *,
        eval_samples: int | None = None,
        seed: int | None = None,
        batch_size: int = 250,
    ) -> None:
        if not isinstance(model, DeficiencyBottleneck):
            raise InputError(f"model: expected a classifier, received {type(model).__name__}")
        self.model = model
        self.eval_samples = model.eval_samples if eval_samples is None else checks.size("eval_samples", eval_samples)
        self.seed = model.seed if seed is None else checks.seed(seed)
        self._samples = max(self.eval_samples, model.num_samples)
        rows_held = max(1, NOISE_BYTES // (4 * self._samples * model.latent_dim))
        self._batch_size = min(checks.integer("batch_size", batch_size), rows_held)
        self._epsilon = functools.lru_cache(rows_held // self._batch_size)(self._draw)
        self._batch = tf.function(self._batch_outcomes, reduce_retracing=True, autograph=False)

    def score(self, images: np.ndarray, labels: Any) -> Scores:
        labels = self._checked(images, labels)
        return Scores.of(self.outcomes(images, labels), labels)

    def outcomes(self, images: np.ndarray, labels: Any) -> Outcomes:
        labels = self._checked(images, labels)
        batches = []
        for start in range(0, len(labels), self._batch_size):
            rows = slice(start, start + self._batch_size)
            batches.append(self._batch(np.asarray(images[rows]), labels[rows], self._epsilon(start, len(labels[rows]))))
        return Outcomes(*(np.concatenate(column) for column in zip(*batches, strict=True)))

    def _checked(self, images: np.ndarray, labels: Any) -> np.ndarray:
        labels = np.ravel(labels)
        if not 0 < len(images) == len(labels):
            raise InputError(f"labels: expected one for each of {len(images)} examples, received {len(labels)}")
        if not np.isin(labels, range(self.model.num_classes)).all():
            raise InputError(f"labels: expected class indices from 0 to {self.model.num_classes - 1}")
        return labels.astype(np.int64)

    def _draw(self, first_row: int, rows: int) -> tf.Tensor:
        return self.model.epsilon(Use.SCORING, rows, self._samples, seed=self.seed, first_row=first_row)

    def _batch_outcomes(self, x: tf.Tensor, y: tf.Tensor, epsilon: tf.Tensor) -> Outcomes:
        model, bits = self.model, 1 / math.log(2)
        posterior = model.encode(x)
        logits = model.decoder(model.sample(posterior, epsilon))
        log_likelihood = model.log_likelihood(logits, x, y)
        at_l, at_m = log_likelihood[:, : self.eval_samples], log_likelihood[:, : model.num_samples]
        logits = logits[:, : self.eval_samples]
        probabilities = model.prediction(logits)
        return Outcomes(
            predicted=tf.argmax(probabilities, axis=1),
            confidence=tf.reduce_max(probabilities, axis=1),
            entropy_bits=-bits * tf.reduce_sum(tf.math.xlogy(probabilities, probabilities), axis=1),
            rate_bits=bits * rate_of(posterior) if model.stochastic else tf.fill(tf.shape(y), math.nan),
            right_with_one_sample=tf.reduce_mean(tf.cast(tf.argmax(logits, axis=2) == y[:, None], tf.float32), axis=1),
            log_loss_bits=-bits * log_mean_exp(at_l),
            log_loss_at_m_bits=-bits * log_mean_exp(at_m),
            vib_loss_bits=-bits * tf.reduce_mean(at_l, axis=1),
        )


def score(model: DeficiencyBottleneck, images: np.ndarray, labels: Any, **options: Any) -> Scores:
    """Accuracy, calibration and the information terms. The options are those of `Scorer`."""
    return Scorer(model, **options).score(images, labels)
