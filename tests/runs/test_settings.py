import shlex

import pytest

from vdb_tf import Settings


def test_defaults_are_the_papers():
    mnist, cifar = Settings(), Settings("cifar10")
    assert (mnist.network, mnist.latent_dim, mnist.recipe, mnist.epochs, mnist.learning_rate) == (
        "mlp",
        256,
        "averaged",
        200,
        1e-4,
    )
    assert (cifar.network, cifar.latent_dim, cifar.recipe, cifar.epochs, cifar.learning_rate) == (
        "resnet20",
        20,
        "plain",
        50,
        1e-2,
    )


@pytest.mark.parametrize("change", [{"epochs": 7}, {"eval_samples": 1}, {"encoder_steps": 5}, {"learning_rate": 1e-4}])
def test_what_leaves_the_weights_alone_leaves_the_name_alone(change):
    assert Settings(**change).folder_name("data") == Settings().folder_name("data")


def test_what_changes_the_weights_changes_the_name():
    changes = [
        {},
        {"batch_size": 99},
        {"learning_rate": 1e-3},
        {"precision": "mixed_bfloat16"},
        {"beta": 1.0000001e-3},
        {"tag": "a/b"},
        {"tag": "a b"},
    ]
    names = {Settings(**change).folder_name(fingerprint) for change in changes for fingerprint in "ab"}
    assert len(names) == 2 * len(changes)
    assert not [name for name in names if "/" in name or " " in name]


def test_the_command_gives_only_what_differs_and_keeps_text_as_text():
    assert Settings("cifar10", num_samples=1).command() == "vdb train_cifar10 --num_samples=1"
    assert shlex.split(Settings(tag="$(x) 'y'").command()) == ["vdb", "train_mnist", "--tag=$(x) 'y'"]


@pytest.mark.parametrize(
    "given",
    [
        {"dataset": "mnist_sample", "image_size": 14},
        {"network": "autoencoder", "image_size": 14, "prior": "mixture"},
        {"recipe": "augmented", "augment": "none", "learning_rate": 1e-4},
        {"posterior": "full", "latent_dim": 256, "target_rate_bits": 9},
        {"dataset": "mine.npz", "task": "regression", "decoder": "linear"},
    ],
    ids=str,
)
def test_the_printed_command_gives_the_same_settings(given, vdb, monkeypatch):
    received = []
    monkeypatch.setattr("vdb_tf.cli.training.run", lambda flags, settings: received.append(settings))
    monkeypatch.setattr("vdb_tf.training.defaults.settings_for", lambda given, *_, **__: Settings(**given))
    assert vdb(*shlex.split(Settings(**given).command())[1:])[0] == 0
    assert received == [Settings(**given)]
