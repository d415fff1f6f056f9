"""Code lengths and gradient noise, on an autoencoder with one latent dimension, where quadrature gives the truth."""

import keras
import numpy as np
import pytest
import scipy.special
import scipy.stats
import tensorflow as tf

from vdb_tf import theory
from vdb_tf.evaluation.bounds import LATENT_STEP, BoundScorer
from vdb_tf.evaluation.gradient_noise import gradient_snr
from vdb_tf.model import Autoencoder, objectives
from vdb_tf.model.noise import Use

IMAGES = np.random.default_rng(0).integers(256, size=(6, 1, 2, 1), dtype=np.uint8)


def make(**options):
    keras.utils.set_random_seed(0)
    model = Autoencoder((1, 2, 1), width=8, latent_dim=1, **options)
    model.encoder.head.bias.assign([0.7, 5.8])
    model.decoder.head.kernel.assign(5 * model.decoder.head.kernel)
    return model


def test_the_account_is_that_of_the_same_model_on_a_grid():
    model, x, grid = make(), IMAGES[:1], np.arange(-255, 256, 2) * LATENT_STEP
    posterior = model.encode(x)
    prior, q = (
        scipy.special.softmax(scipy.stats.norm.logpdf(grid, *parameters))
        for parameters in [(0, 1), (posterior.mean()[0, 0], posterior.stddev()[0, 0])]
    )
    likelihood = np.exp(
        model.head.log_likelihood(model.head(grid[None, :, None].astype("float32")), x.reshape(1, -1))[0]
    )
    exact = theory.code_lengths(prior, likelihood, q)
    account = BoundScorer(model, eval_samples=4096).score(x.repeat(4, axis=0)).account()
    assert exact.gap_bits > 0.3
    for name, finer in {"two_part": 1, "returned": 1, "bits_back": 0, "ideal": 0, "gap": 0}.items():
        # The scorer's grid has half the step, so naming a point costs a bit more, and that bit comes back.
        assert account[f"{name}_bits"] == pytest.approx(getattr(exact, f"{name}_bits") + finer, abs=0.04)


def test_lengths_depend_on_neither_the_batch_size_nor_the_objective_of_training():
    first = BoundScorer(make()).lengths(IMAGES)
    second = BoundScorer(make(objective="vdb", num_samples=5, beta=0.1), batch_size=4).lengths(IMAGES[..., 0])
    assert np.array(second) == pytest.approx(np.array(first), rel=1e-5)


def test_gradient_snr_agrees_with_backpropagating_each_draw():
    model, x, draws, m = make(), IMAGES[:1], 6, 3
    table = gradient_snr(model, x, [m], draws).set_index("objective")
    epsilons = tf.reshape(model.encoder.layer.epsilon(Use.SCORING, 1, draws * m), [draws, 1, m, 1])
    for name, row in table.iterrows():
        gradients = []
        for epsilon in epsilons:
            with tf.GradientTape() as tape:
                loss = objectives.get(name)(model.terms(x, model.head.target(x, None), epsilon), 1.0)
            gradients.append(tape.gradient(loss, model.encoder.head.bias))
        variance = np.var(gradients, axis=0, ddof=1).sum()
        signal = max(0, np.square(np.mean(gradients, axis=0)).sum() - variance / draws) ** 0.5
        assert [row.signal, row.noise] == pytest.approx([signal, variance**0.5], rel=1e-3)


def test_more_samples_raise_the_elbos_snr_and_lower_iwaes():
    """As √M and 1/√M in the limit (Rainforth et al., 2018)."""
    snr = gradient_snr(make(), IMAGES[:1], [1, 16], draws=300).set_index(["objective", "num_samples"])["snr"]
    assert snr["vib", 16] / snr["vib", 1] == pytest.approx(4, rel=0.15)
    assert snr["vdb", 1] == pytest.approx(snr["vib", 1])
    assert snr["iwae", 16] < 0.6 * snr["iwae", 1]
