import math

import keras
import numpy as np
import pytest

import vdb_tf
from vdb_tf.errors import InputError
from vdb_tf.model import layers, networks
from vdb_tf.runs.settings import Settings
from vdb_tf.training.defaults import settings_for


@pytest.fixture
def dataset(tmp_path):
    def dataset(count, *shape, classes=2):
        x = np.random.default_rng(0).integers(256, size=(count + 1, *shape), dtype=np.uint8)
        np.savez(
            path := tmp_path / f"{count}.npz",
            x_train=x[1:],
            y_train=np.arange(count) % classes,
            x_test=x[:1],
            y_test=[0],
        )
        return str(path)

    return dataset


@pytest.mark.parametrize(("count", "steps"), [(16, 500), (400, 1500), (10_000, 7500)])
def test_the_length_of_training_is_counted_in_steps(dataset, count, steps):
    settings = settings_for({"dataset": dataset(count, 4, 4)})
    per_epoch = math.ceil(count / settings.batch_size)
    assert steps <= settings.epochs * per_epoch < steps + per_epoch
    assert (settings.network, settings.recipe) == ("resnet20", "cosine")


def test_what_is_given_stands_and_the_rest_follows_it(dataset):
    settings = settings_for(
        {"dataset": dataset(400, 5), "network": "mlp", "batch_size": 100, "epochs": None, "beta": 0.5}
    )
    assert (settings.network, settings.batch_size, settings.epochs, settings.beta) == ("mlp", 100, 375, 0.5)
    assert settings_for({"dataset": dataset(100, 4, 4, classes=50)}).latent_dim == 50
    assert settings_for({"dataset": "cifar10"}) == Settings("cifar10")


def test_images_are_sized_for_a_backbone_file_or_the_mismatch_is_named(dataset, tmp_path):
    keras.Sequential([keras.Input((6, 6, 1)), keras.layers.Flatten()]).save(network := str(tmp_path / "own.keras"))
    assert settings_for({"dataset": dataset(10, 4, 4), "network": network}).image_size == 6
    with pytest.raises(InputError, match=r"own\.keras expects inputs of shape \(6, 6, 1\), .* has \(6, 6, 3\)"):
        settings_for({"dataset": dataset(11, 4, 4, 3), "network": network})


def test_resnet20_refuses_vectors():
    with pytest.raises(InputError, match="use mlp"):
        networks.resnet20((5,))


def test_features_are_standardised_by_all_the_batches_so_far():
    x = np.float32(np.random.default_rng(0).normal([1000, 0, 7], [1, 1e-5, 0], size=(6, 10, 3)))
    layer = layers.Standardization()
    for batch in x:
        layer(batch, training=True)
    x = x.reshape(-1, 3).astype(np.float64)
    np.testing.assert_allclose(layer(x)[:, :2], ((x - x.mean(axis=0))[:, :2] / x.std(axis=0)[:2]), atol=2e-3)
    assert layer(x + 1).numpy()[0, 1:].tolist() == [10, 0]


def test_the_defaults_tell_left_from_right(tmp_path):
    y = np.arange(40) % 2
    x = np.random.default_rng(0).integers(60, size=(40, 8, 8, 3), dtype=np.uint8)
    x[np.arange(40), :, 3 + y] = 255  # A shift by one pixel would change the class, as would a mirror.
    np.savez(tmp_path / "sides.npz", x_train=x, y_train=y)
    settings = settings_for({"dataset": str(tmp_path / "sides.npz"), "network": "mlp", "epochs": 10, "latent_dim": 4})
    assert vdb_tf.train(settings, checkpoint_dir=tmp_path / "run").metrics["test_log_loss_bits"] < 0.05


def test_a_run_keeps_the_defaults_that_it_began_with(dataset, tmp_path):
    given = {"dataset": dataset(20, 5), "network": "mlp", "epochs": 1, "latent_dim": 2}
    run = vdb_tf.train(settings_for(given | {"recipe": "augmented"}), checkpoint_dir=tmp_path / "run")
    assert vdb_tf.train(settings_for(given), checkpoint_dir=run.path).settings.recipe == "augmented"
    with pytest.raises(InputError, match="recipe is 'augmented', not 'cosine'"):
        vdb_tf.train(settings_for(given | {"recipe": "cosine"}), checkpoint_dir=run.path)
