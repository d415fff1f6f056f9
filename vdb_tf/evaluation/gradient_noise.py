"""The signal-to-noise ratio of the encoder's gradient against M, which the paper's discussion asks about."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import tensorflow as tf

from vdb_tf import checks
from vdb_tf.errors import InputError
from vdb_tf.evaluation.bounds import DECODED_AT_ONCE
from vdb_tf.model import Autoencoder, Terms, objectives
from vdb_tf.model.noise import Use


def gradient_snr(
    model: Autoencoder, images: np.ndarray, num_samples: Sequence[int] = (1, 4, 16, 64), draws: int = 64, seed: int = 0
) -> pd.DataFrame:
    """A row for each objective and M, with the `signal` ‖E g‖, the `noise` √(tr Var g), and their ratio `snr`.

    g is the gradient of one image's loss, in nats, for the encoder's 2K outputs. The gradient for the encoder's
    weights is a fixed linear map of it. Both moments are over ε, and their squares are averaged over `images`.
    The largest M gets `draws` independent gradients for each image, and smaller ones regroup the same samples.
    """
    if not num_samples:
        raise InputError("num_samples: expected at least one value of M, received none")
    total = checks.integer("draws", draws, minimum=2) * max(checks.size("num_samples", m) for m in num_samples)
    rows = []
    for index, image in enumerate(model.checked(images)):
        sampled = _Sampled(
            model, image[None], model.encoder.layer.epsilon(Use.SCORING, 1, total, seed, first_row=index)
        )
        for name in ("vdb", "vib", "iwae"):
            for m in num_samples:
                gradients = sampled.gradients(objectives.get(name), m).astype(np.float64)
                variance = gradients.var(axis=0, ddof=1).sum()
                unbiased = np.square(gradients.mean(axis=0)).sum() - variance / len(gradients)
                rows.append({"objective": name, "num_samples": m, "signal": unbiased, "noise": variance})
    table = pd.DataFrame(rows).groupby(["objective", "num_samples"]).mean().clip(lower=0) ** 0.5
    return table.assign(snr=table["signal"] / table["noise"]).reset_index()


class _Sampled:
    """Many samples of z for one image, with log d(x|z) and its slope at each. So each is decoded only once."""

    def __init__(self, model: Autoencoder, x: np.ndarray, epsilon: tf.Tensor) -> None:
        self._model, self._epsilon, self._gaussian = model, epsilon[0], model.encoder.layer.posterior
        self._parameters = model.encoder.layer.dense(model.encoder(x))
        z = self._gaussian.sample(self._gaussian(self._parameters), epsilon)
        parts = [self._decode(z[:, at : at + DECODED_AT_ONCE], x) for at in range(0, z.shape[1], DECODED_AT_ONCE)]
        self._log_likelihood, self._slope = (tf.concat(column, axis=1)[0] for column in zip(*parts, strict=True))

    def _decode(self, z: tf.Tensor, x: np.ndarray) -> tuple[tf.Tensor, tf.Tensor]:
        head = self._model.head
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(z)
            log_likelihood = head.log_likelihood(head(z), head.target(x, None))
        return log_likelihood, tape.gradient(log_likelihood, z)

    def gradients(self, objective: objectives.Objective, m: int) -> np.ndarray:
        """The gradient for each group of m samples, [groups, 2K]."""
        groups = len(self._epsilon) // m
        epsilon, log_likelihood, slope = (
            tf.reshape(values[: groups * m], [groups, m, *values.shape[1:]])
            for values in (self._epsilon, self._log_likelihood, self._slope)
        )
        parameters = tf.repeat(self._parameters, groups, axis=0)
        with tf.GradientTape() as tape:
            tape.watch(parameters)
            posterior = self._gaussian(parameters)
            z = self._gaussian.sample(posterior, epsilon)
            tangent = log_likelihood + tf.reduce_sum(slope * (z - tf.stop_gradient(z)), axis=2)
            losses = objective(Terms(posterior, z, tangent, self._model.prior), self._model.beta)
        return tape.gradient(losses, parameters).numpy()
