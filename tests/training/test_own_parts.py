"""A user's own parts, and the model's other parts, through a whole run."""

import json

import keras
import numpy as np
import pytest

import vdb_tf
from vdb_tf import data
from vdb_tf.errors import InputError, VdbError
from vdb_tf.training import devices
from vdb_tf.training.building import Blueprint

Y = np.arange(150) % 3
X = np.float32(4 * np.eye(3, 6)[Y] + np.random.default_rng(0).normal(size=(150, 6)))


@keras.saving.register_keras_serializable(package="tests")
class Forgetful(keras.layers.Layer):
    """Keeps what it learns where Keras doesn't look."""

    shift = 0.0

    def call(self, x, training=False):
        if training:
            self.shift = 5.0
        return x + self.shift


def vectors(x):
    return data.Dataset("vectors", "arrays", data.Split(x[:99], Y[:99]), data.Split(x[99:], Y[99:]), tuple("abc"))


@pytest.mark.parametrize("precision", ["float32", "mixed_bfloat16"])
def test_a_backbones_own_statistics_survive_training_saving_and_export(precision, tmp_path):
    x, scaling = X + np.float32(1000), keras.layers.Normalization()
    scaling.adapt(x[:99])
    backbone = keras.Sequential([keras.Input((6,)), scaling, keras.layers.Dense(8)])
    settings = vdb_tf.Settings(epochs=5, batch_size=11, learning_rate=0.02, recipe="plain", precision=precision)
    run = vdb_tf.train(settings, dataset=vectors(x), backbone=backbone, checkpoint_dir=tmp_path / "run")
    assert min(run.history["test_accuracy"].iloc[-1], run.metrics["test_accuracy"]) > 0.9
    assert vdb_tf.export_model(run.path, tmp_path / "served").name == "1"


def test_a_run_whose_saved_model_would_answer_otherwise_fails(tmp_path):
    with pytest.raises(VdbError, match="would not give the trained model's answers"):
        vdb_tf.train(vdb_tf.Settings(epochs=1), dataset=vectors(X), backbone=Forgetful(), checkpoint_dir=tmp_path)
    assert not (tmp_path / "model.keras").exists()


def test_an_export_that_would_answer_otherwise_fails(policy, tmp_path):
    policy("mixed_bfloat16")
    model = vdb_tf.DeficiencyBottleneck(Forgetful(), 3, latent_dim=2)
    model(X, training=True)
    with pytest.raises(VdbError, match="would not give the trained model's answers"):
        vdb_tf.export_model(model, tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_backbone_gets_the_same_defaults_as_an_object_and_as_a_file(tmp_path):
    backbone = keras.Sequential([keras.Input((6,)), keras.layers.Dense(8)])
    backbone.save(file := str(tmp_path / "own.keras"))
    as_object = Blueprint(vdb_tf.Settings(), backbone).settings
    assert as_object == Blueprint(vdb_tf.Settings(network=file)).settings
    assert (as_object.latent_dim, as_object.epochs) == (32, 50)
    np.savez(table := str(tmp_path / "table.npz"), x_train=X, y_train=Y)
    given = {"dataset": table, "epochs": 1}
    run = vdb_tf.train(vdb_tf.settings_for(given), backbone=backbone, checkpoint_dir=tmp_path / "run")
    assert run.settings == Blueprint(vdb_tf.settings_for(given | {"network": file})).settings


@pytest.mark.parametrize(
    "flags",
    [
        ["--prior=conditional", "--posterior=full", "--target_rate_bits=4", "--schedule=sequential"],
        ["--task=regression", "--prior=mixture", "--beta_warmup=1.5", "--precision=mixed_float16"],
    ],
    ids=["classes", "numbers"],
)
def test_the_parts_work_through_flags_and_resume_exactly(flags, vdb, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("table.npz", x_train=X, y_train=Y)
    keras.Sequential([keras.Input((6,)), keras.layers.Dense(8)]).save("own.keras")
    flags = ["--dataset=table.npz", "--network=own.keras", "--latent_dim=2", "--recipe=averaged", *flags]
    for folder, epochs in (("resumed", 1), ("resumed", 2), ("whole", 2)):
        code, _, errors = vdb("train", *flags, f"--epochs={epochs}", f"--checkpoint_dir={folder}")
        assert code == 0, errors
    np.testing.assert_equal(*(vdb_tf.load_model(f"{name}/model.keras").get_weights() for name in ("resumed", "whole")))
    assert vdb("evaluate", "--checkpoint_dir=whole", "--output_dir=report")[0] == 0
    stored, again = vdb_tf.Run("whole").metrics, json.loads((tmp_path / "report/evaluation.json").read_text())
    assert again["test_log_loss_bits"] == pytest.approx(stored["test_log_loss_bits"])
    assert ("test_residual_bits" in stored, "test_rmse" in stored) == (
        ("--prior=conditional" in flags),
        ("--task=regression" in flags),
    )
    code, out, _ = vdb("predict", "--checkpoint_dir=whole", "--input=table.npz")
    assert (code, "Stddev" in out) == (0, "test_rmse" in stored)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"objective": "deterministic", "target_rate_bits": 5}, "target_rate_bits: .* no rate"),
        ({"network": "autoencoder", "decoder": "mlp"}, "decoder: .* its own"),
        ({"target_rate_bits": 5, "beta_warmup": 1}, "beta_warmup: .* steers"),
    ],
)
def test_settings_that_make_no_sense_together_are_refused_by_name(settings, cause):
    with pytest.raises(InputError, match=cause):
        vdb_tf.Settings(**settings)


@pytest.mark.parametrize(
    ("layer", "compiles"),
    [
        (lambda: keras.layers.Resizing(4, 4), True),
        (lambda: keras.layers.Resizing(4, 4, "bicubic"), False),
        (lambda: keras.layers.RandomRotation(0.1), False),
    ],
)
def test_a_gpu_uses_xla_only_for_layers_that_have_its_kernels(layer, compiles, monkeypatch):
    monkeypatch.setattr(devices, "_kind", lambda: "GPU")
    model = vdb_tf.DeficiencyBottleneck(keras.Sequential([layer(), keras.layers.Flatten()]))
    assert devices.uses_xla(model) == compiles
