import numpy as np
import pytest
import scipy.special
import scipy.stats
import tensorflow as tf

import vdb_tf
from vdb_tf.errors import InputError
from vdb_tf.model import Autoencoder, Terms, objectives
from vdb_tf.model.pixels import PixelDistribution
from vdb_tf.model.posteriors import Diagonal


def test_the_likelihood_sums_to_one_over_all_images_of_two_pixels():
    random = np.random.default_rng(0)
    pixels = PixelDistribution(
        *(3 * random.normal(size=(1, 1, *shape)).astype("float32") for shape in [(16, 2), (15, 17)])
    )
    every_image = np.indices((256, 256)).reshape(2, -1).T
    probabilities = np.exp(pixels.log_prob(every_image)[:, 0], dtype=np.float64)
    assert probabilities.sum() == pytest.approx(1, abs=1e-5)
    assert probabilities @ every_image == pytest.approx(pixels.mean()[0, 0].numpy(), rel=1e-4)


def test_iwae_is_the_log_of_the_mean_importance_weight():
    random = np.random.default_rng(0)
    parameters, z, log_likelihood = (random.normal(size=s).astype("float32") for s in [(5, 4), (5, 3, 2), (5, 3)])
    posterior = Diagonal(2)(tf.constant(parameters + np.float32([0, 0, 5, 5])))
    log_q = scipy.stats.norm.logpdf(z, parameters[:, None, :2], np.logaddexp(0, parameters[:, None, 2:]))
    log_weights = log_likelihood + (scipy.stats.norm.logpdf(z) - log_q).sum(axis=2)
    losses = objectives.iwae(Terms(posterior, tf.constant(z), tf.constant(log_likelihood)), 1.0)
    assert losses.numpy() == pytest.approx(np.log(3) - scipy.special.logsumexp(log_weights, axis=1), rel=1e-4)


def test_it_trains_without_labels_and_survives_saving(digits, tmp_path):
    x = digits.train.images[:40, ::4, ::4]
    model = Autoencoder((7, 7, 1), width=8, latent_dim=3, objective="iwae", schedule="sequential", encoder_steps=1)
    model.compile(run_eagerly=True)
    before = [weight.numpy() for weight in model.trainable_weights]
    model.fit(x, batch_size=20, verbose=0)
    assert not any(map(np.array_equal, before, model.trainable_weights, strict=True))
    model.save(tmp_path / "model.keras")
    loaded = vdb_tf.load_model(tmp_path / "model.keras")
    assert loaded.objective is model.objective
    np.testing.assert_array_equal(loaded(x), model(x))
    assert model(x).shape == x.shape


def test_images_scaled_to_one_are_refused_rather_than_taken_for_blank(digits):
    model = Autoencoder(width=2, latent_dim=2)
    images = digits.test.images[:2]
    np.testing.assert_array_equal(model(images.astype("float32")), model(images))
    with pytest.raises(InputError, match="from 0 to 255"):
        model(images / 255)


@pytest.mark.parametrize(
    "options", [{"image_shape": (784,)}, {"image_shape": (65, 64, 3)}, {"objective": "deterministic"}, {"width": 0}]
)
def test_bad_arguments_are_named(options):
    with pytest.raises(InputError, match=f"{next(iter(options))}: expected"):
        Autoencoder(**options)
