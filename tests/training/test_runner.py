"""Runs are never lost, and never mistaken for one another."""

import dataclasses
import json

import keras
import numpy as np
import pytest
import tensorflow as tf

import vdb_tf
from vdb_tf import data
from vdb_tf.errors import InputError, VdbError
from vdb_tf.runs import provenance
from vdb_tf.training import custom
from vdb_tf.training.runner import DivergedError

SETTINGS = {"latent_dim": 4, "batch_size": 50, "epochs": 2, "learning_rate": 0.01}


def small_backbone(width=16):
    return keras.Sequential(
        [keras.layers.Rescaling(1 / 255), keras.layers.Flatten(), keras.layers.Dense(width), keras.layers.Dropout(0.2)]
    )


@pytest.fixture
def train(digits, tmp_path):
    def train(folder="run", **changes):
        options = {
            key: changes.pop(key) for key in ("dataset", "backbone", "on_progress", "distribute") if key in changes
        }
        if callable(changes.get("objective")):
            options["objective"] = changes.pop("objective")
        options = {"dataset": digits, "backbone": small_backbone()} | options
        return vdb_tf.train(vdb_tf.Settings(**SETTINGS | changes), checkpoint_dir=tmp_path / folder, **options)

    return train


def weights(run):
    return vdb_tf.load_model(run.model_path).get_weights()


def contents(run):
    return {path: path.read_bytes() for path in run.path.rglob("[!.]*") if path.is_file()}


def interrupt_at(step):
    def on_progress(progress):
        if progress.step >= step:
            raise KeyboardInterrupt

    return on_progress


@pytest.mark.parametrize(
    "changes",
    [
        {"recipe": "augmented"},
        {"schedule": "sequential", "encoder_steps": 2},
        {"schedule": "sequential", "encoder_steps": 2, "distribute": "mirrored"},
    ],
    ids=str,
)
def test_an_interrupted_run_ends_as_an_unbroken_one(train, changes):
    with pytest.raises(KeyboardInterrupt):
        train("broken", on_progress=interrupt_at(7), **changes)
    steps = []
    resumed = train("broken", on_progress=lambda progress: steps.append(progress.step), **changes)
    assert min(steps) > 5
    np.testing.assert_equal(weights(resumed), weights(train("unbroken", **changes)))
    assert resumed.config["device"] == ("2 mirrored CPUs" if "distribute" in changes else "CPU")


def test_a_backbone_for_colour_sees_grey_images_in_every_channel(train, digits):
    backbone = keras.Sequential([keras.Input((28, 28, 3)), keras.layers.GlobalAveragePooling2D()])
    trained = vdb_tf.load_model(train(backbone=backbone, epochs=1).model_path).encoder.backbone
    np.testing.assert_allclose(trained(digits.test.images[:1]), [[digits.test.images[0].mean()] * 3], rtol=1e-5)


def test_no_mirrored_device_is_left_without_an_example(train):
    backbone = keras.Sequential([keras.layers.Flatten(), keras.layers.BatchNormalization()])
    run = train(backbone=backbone, batch_size=229, epochs=1, distribute="mirrored")
    assert all(np.isfinite(each).all() for each in weights(run))
    with pytest.raises(InputError, match="batch_size: expected an example for each of 2"):
        train("another", batch_size=1, distribute="mirrored")


def test_more_epochs_continue_a_run_and_the_order_of_examples_is_no_matter(train, digits):
    train("extended", epochs=1)
    backwards = dataclasses.replace(digits, train=digits.train.take(np.arange(230)[::-1]))
    extended = train("extended", dataset=backwards)
    np.testing.assert_equal(weights(extended), weights(train("unbroken")))
    assert extended.history["epoch"].tolist() == [1, 2]
    assert not np.array_equal(weights(train("another", seed=1))[-1], weights(extended)[-1])


def test_a_finished_run_is_left_alone_whatever_is_aimed_at_it(train, digits):
    run = train(recipe="augmented")
    before = contents(run)
    relabelled = dataclasses.replace(digits, train=data.Split(digits.train.images, digits.train.labels[::-1]))
    for changes, cause in [
        ({"beta": 0.5}, "beta is 0.001, not 0.5"),
        ({"tag": "again"}, "tag is"),
        ({"epochs": 3}, "epochs is 2, not 3"),
        ({"dataset": relabelled}, "data .* differs"),
        ({"backbone": small_backbone(17)}, "network is"),
        ({"objective": lambda terms, beta: terms.rate}, "objective is"),
    ]:
        with pytest.raises(InputError, match=cause):
            train(recipe="augmented", **changes)
    train(recipe="augmented", eval_samples=3, encoder_steps=5, on_progress=interrupt_at(0))
    assert contents(run) == before


@pytest.mark.parametrize("beta", [1e-9, 1e-3])
def test_an_objective_is_named_anew_when_a_floor_or_a_cap_moves(beta):
    def name(floor=0.5, cap=500.0, worst=-50.0):
        def objective(terms, beta):
            return -tf.maximum(terms.log_likelihood[:, 0], worst) + beta * tf.clip_by_value(terms.rate, floor, cap)

        return custom.objective_name(objective, beta, num_samples=12, latent_dim=256)

    assert name() == name()
    assert len({name(), name(floor=0.6), name(cap=600.0), name(worst=-60.0)}) == 4


def test_a_run_from_other_code_says_so(train, monkeypatch):
    warnings = []
    monkeypatch.setattr("vdb_tf.runs.folder.log.warning", warnings.append)
    train(epochs=1)
    train(epochs=1)
    assert not warnings
    monkeypatch.setattr(provenance, "code_fingerprint", lambda: "changed")
    train(epochs=1)
    assert "made by other code" in warnings[0]


def test_what_cannot_go_on_is_refused_and_nothing_is_lost(train):
    run = train()
    before = contents(run)
    with pytest.raises(InputError, match="can't go back to 1"):
        train(epochs=1)
    with run.locked(), pytest.raises(VdbError, match="in use by another process"):
        train(epochs=3)
    assert contents(run) == before

    run.checkpoint_path.write_bytes(before[run.checkpoint_path][:5000])
    with pytest.raises(InputError, match=r"latest\.npz is damaged"):
        train(epochs=3)
    np.savez(run.checkpoint_path, np.array([{}]), history=b"[]")
    with pytest.raises(InputError, match=r"latest\.npz is damaged"):  # A pickle is never opened.
        train(epochs=3)
    run.checkpoint_path.unlink()
    with pytest.raises(InputError, match="no checkpoint"):
        train(epochs=3)
    assert run.model_path.read_bytes() == before[run.model_path]
    with pytest.raises(InputError, match="not empty, and not a run folder"):
        train(".")


def test_divergence_stops_the_run_and_keeps_the_last_good_checkpoint(train, tmp_path):
    poison = tf.Variable(0.0, trainable=False)

    def objective(terms, beta):
        return vdb_tf.model.objectives.vdb(terms, beta) * (1 + poison)

    with pytest.raises(DivergedError, match="diverged in epoch 2"):
        train(objective=objective, on_progress=lambda progress: progress.row and poison.assign(np.nan))
    run = vdb_tf.Run(tmp_path / "run")
    assert (run.config["status"], len(run.history), run.has_model) == ("diverged", 1, False)
    poison.assign(0)
    assert train(objective=objective, epochs=1).metrics["test_j_bits"] == pytest.approx(run.history["test_j_bits"][0])


def test_the_saved_model_is_float32_and_is_the_one_that_was_scored(train, digits):
    backbone = small_backbone()
    run = train(precision="mixed_bfloat16", backbone=backbone)
    model = vdb_tf.load_model(run.model_path)
    assert {layer.compute_dtype for layer in model._flatten_layers()} == {"float32"}
    assert not model.compiled
    assert not backbone.built
    scores = vdb_tf.score(model, digits.test.images, digits.test.labels)
    assert scores.rate_bits == pytest.approx(run.metrics["test_rate_bits"], rel=1e-6)
    assert scores.rate_bits != pytest.approx(run.history["test_rate_bits"].iloc[-1], rel=1e-6)
    assert json.loads(run.config_path.read_text())["settings"]["precision"] == "mixed_bfloat16"


@pytest.mark.parametrize("keep", [0, -200])
def test_a_history_that_was_cut_short_is_refused_and_then_made_anew(train, keep):
    run = train()
    whole = run.history_path.read_bytes()
    run.history_path.write_bytes(whole[:keep])
    with pytest.raises(InputError, match=r"history\.csv"):
        run.history  # noqa: B018
    assert train().history_path.read_bytes() == whole


def test_a_checkpoint_is_matched_by_name_and_not_by_order(train):
    run = train("shuffled", epochs=1)
    with np.load(run.checkpoint_path) as saved:
        arrays = {name: saved[name] for name in sorted(saved.files)}
    assert {"step", "decoder/1/bias", "optimizer0/decoder/1/bias/velocity", "average/decoder/1/bias"} < arrays.keys()
    np.savez(run.checkpoint_path, **arrays)
    np.testing.assert_equal(weights(train("shuffled")), weights(train("unbroken")))
