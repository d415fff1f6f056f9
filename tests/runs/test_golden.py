"""Stored runs rest on these names, this noise and these weights. They come from the release that made format 1."""

import dataclasses
import json
from pathlib import Path

import keras
import numpy as np
import pytest

import vdb_tf
from vdb_tf.model import networks, noise
from vdb_tf.runs import declaring, settings
from vdb_tf.runs.records import Record
from vdb_tf.training.custom import layer_name

ROOT = Path(__file__).parents[2]
GOLDEN = json.loads((ROOT / "testdata/format_1/golden.json").read_text())


def test_every_committed_record_keeps_its_name():
    paths = list((ROOT / "results/records").glob("*.json"))
    assert len(paths) >= 56
    for path in paths:
        record = Record.read(path)
        assert path.stem == f"{record.run_id}-{record.source or 'clean'}"


def test_a_new_setting_renames_a_run_only_once_it_is_used(monkeypatch):
    @dataclasses.dataclass(frozen=True)
    class Later(vdb_tf.Settings):
        dropout: float = declaring.setting(float, 0.0, "Something new.")

    name = vdb_tf.Settings().folder_name("data")
    monkeypatch.setitem(settings.DECLARED, "dropout", dataclasses.fields(Later)[-1].metadata["setting"])
    assert Later().folder_name("data") == name != Later(dropout=0.1).folder_name("data")


def test_a_backbone_keeps_its_name():
    assert layer_name(vdb_tf.load_model(ROOT / "testdata/format_1/backbone.keras")) == "custom:580fa58f57f1"
    ours = networks.mlp((3,))
    ours.set_weights([np.zeros_like(weight) for weight in ours.get_weights()])
    assert layer_name(ours) == "custom:01ead40cfcbd"


def test_the_noise_is_as_it_was():
    for name, values in GOLDEN["bits"].items():
        assert noise.bits(7, noise.Use[name], 1, 4, step=3, first_row=2).numpy()[0].tolist() == values
    assert np.ravel(noise.normal(7, noise.Use.TRAINING, 1, (2, 2), step=3)) == pytest.approx(GOLDEN["normal"], abs=1e-5)
    assert noise.permutation(7, 10, 3).numpy().tolist() == GOLDEN["permutation"]


def test_further_uses_of_noise_share_no_numbers_with_these():
    tables = [noise.bits(0, use, 2, 4, step=step) for use in range(12) for step in range(4)]
    assert len(np.unique(tables)) == np.size(tables)


@pytest.mark.parametrize("golden", GOLDEN["runs"], ids=lambda golden: golden["name"])
def test_a_short_run_has_the_name_and_the_weights_that_it_had(golden, digits, tmp_path, monkeypatch):
    for unneeded in ("_Runner._scores", "record_misfits", "draw_training"):  # They would take half of the time.
        monkeypatch.setattr(f"vdb_tf.training.runner.{unneeded}", lambda *arguments: {})
    layers = keras.layers
    pooled = [layers.Rescaling(1 / 255), layers.AveragePooling2D(4), layers.Flatten(), layers.Dense(8, "tanh")]
    backbone = None if "network" in golden["settings"] else keras.Sequential(pooled)
    run = vdb_tf.train(
        vdb_tf.Settings(**golden["settings"]), dataset=digits, backbone=backbone, checkpoint_dir=tmp_path
    )
    assert run.settings.folder_name(digits.fingerprint) == golden["name"]
    weights = vdb_tf.load_model(run.model_path).get_weights()
    for weight, expected in zip(weights, golden["projections"], strict=True):
        # Other CPUs round otherwise. Other noise would move a weight by about the learning rate.
        # The autoencoder is the more sensitive: oneDNN's rounding alone moves it by some hundredths of that.
        allowed = (0.01 if backbone else 0.1) * run.settings.learning_rate * weight.size**0.5
        assert np.cos(np.arange(weight.size)) @ weight.ravel() == pytest.approx(expected, abs=allowed)
