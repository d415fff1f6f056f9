"""train_autoencoder, evaluate, compress and decompress, on one small run."""

import gzip
import json
import os
import shutil
import struct
import tracemalloc
from pathlib import Path

import keras
import numpy as np
import pytest

import vdb_tf
from vdb_tf.cli import main
from vdb_tf.errors import InputError


@pytest.fixture(scope="module")
def small(digits):
    return digits.test.images[:20, ::4, ::4]


@pytest.fixture(scope="module")
def flags(digits, small, tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "small.npz"
    train = digits.train.take(np.arange(100))
    np.savez(path, x_train=train.images[:, ::4, ::4], y_train=train.labels, x_test=small, y_test=train.labels[:20])
    return [f"--dataset={path}", "--image_size=7", "--latent_dim=4", "--batch_size=10"]


@pytest.fixture(scope="module")
def run(flags, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "autoencoder"
    assert main.run("train_autoencoder", [*flags, "--epochs=2", f"--checkpoint_dir={folder}"]) == 0
    return vdb_tf.Run(folder)


@pytest.fixture
def code(vdb, run, small, tmp_path, monkeypatch):
    """Runs compress or decompress in a folder that holds `in.npy`."""
    monkeypatch.chdir(tmp_path)
    np.save("in.npy", small)
    return lambda name, source, target, folder=run.path: vdb(
        name, "--checkpoint_dir", folder, "--input", source, "--output", target
    )


def test_the_defaults_are_the_elbo_and_each_kind_has_its_objectives():
    settings = vdb_tf.Settings(network="autoencoder")
    assert (settings.objective, settings.beta, settings.num_samples) == ("vib", 1, 1)
    assert "autoencoder" in settings.folder_name("data")
    other = vdb_tf.Settings("cifar10", network="autoencoder", objective="iwae")
    assert other.command() == "vdb train_autoencoder --dataset=cifar10 --objective=iwae"
    for network, objective in (("mlp", "iwae"), ("autoencoder", "deterministic")):
        with pytest.raises(InputError, match="objective: expected one of"):
            vdb_tf.Settings(network=network, objective=objective)


def test_a_run_reports_its_bounds_and_evaluate_repeats_them(vdb, run, flags, tmp_path):
    status, out, _ = vdb("train_autoencoder", *flags, "--epochs=2", "--checkpoint_dir", run.path)
    assert status == 0
    assert f"{run.metrics['test_negative_elbo_bits_per_pixel']:.4f}" in out
    assert "images.png" in out
    assert run.history["loss_bits"].is_monotonic_decreasing
    status, out, _ = vdb("evaluate", "--checkpoint_dir", run.path, "--batch_size=7", "--output_dir", tmp_path)
    scores = json.loads((tmp_path / "evaluation.json").read_text())
    stored = {name: value for name, value in run.metrics.items() if name.startswith("test_")}
    assert {name: scores[name] for name in stored} == pytest.approx(stored, rel=1e-4)
    weights = 32 * (vdb_tf.load_model(run.model_path).count_params() - 1)  # The step counter is no weight.
    total = scores["code_lengths"]["total_bits"]
    assert total == pytest.approx(weights + 20 * 49 * scores["test_negative_elbo_bits_per_pixel"], abs=0.1)
    assert f"{total:,.0f} bits in all" in out
    assert (tmp_path / "pruning.png").exists()


def test_what_needs_a_classifier_says_so(vdb, run):
    assert vdb("evaluate", "--checkpoint_dir", run.path, "--ood_dataset=mnist_sample")[0] == 2
    with pytest.raises(InputError, match="backbone: expected none"):
        vdb_tf.train(run.settings, backbone=keras.layers.Flatten())


def test_an_idx_file_comes_back(code, small, tmp_path):
    (tmp_path / "in.gz").write_bytes(gzip.compress(struct.pack(">4I", 0x803, 20, 7, 7) + small.tobytes()))
    status, out, _ = code("compress", "in.gz", "packed")
    assert status == 0
    assert f"{8 * (tmp_path / 'packed').stat().st_size / small.size:.4f} bits per pixel" in out
    assert code("decompress", "packed", "out")[0] == 0
    np.testing.assert_array_equal(np.load("out"), small[..., 0], strict=True)


@pytest.mark.usefixtures("blank_figures")
def test_a_file_outlives_further_training_which_equals_an_unbroken_run(vdb, code, run, flags, small):
    assert code("compress", "in.npy", "packed")[0] == 0
    shutil.copytree(run.path, "longer")
    for folder in ("longer", "unbroken"):
        assert vdb("train_autoencoder", *flags, "--epochs=3", "--checkpoint_dir", folder)[0] == 0
    assert code("decompress", "packed", "out.npy", "longer")[0] == 0
    np.testing.assert_array_equal(np.load("out.npy"), small, strict=True)
    status, _, err = code("decompress", "packed", "never.npy", "unbroken")
    assert (status, "wrong model" in err) == (2, True)
    longer, unbroken = (vdb_tf.load_model(f"{folder}/model.keras").get_weights() for folder in ("longer", "unbroken"))
    assert all(map(np.array_equal, longer, unbroken, strict=True))


@pytest.mark.parametrize(
    ("name", "source", "target", "message"),
    [
        ("compress", "in.npy", "in.npy", "other than the input"),
        ("compress", "absent.npy", "out", "expected a file"),
        ("compress", "objects.npy", "out", "expected an .npy file"),
        ("compress", "empty.npy", "out", "expected an .npy file"),
        ("compress", "floats.npy", "out", "expected uint8"),
        ("compress", "cut", "out", "IDX|damaged"),
        ("decompress", "in.npy", "out", "expected a file from compress"),
        ("decompress", "cut", "out", "truncated"),
    ],
)
def test_a_failure_is_one_line_and_writes_nothing(code, stored, tmp_path, name, source, target, message):
    np.save("objects.npy", np.array([{}]))
    np.save("floats.npy", np.zeros((1, 7, 7)))
    (tmp_path / "empty.npy").touch()
    (tmp_path / "cut").write_bytes((stored / "digits.vdbz").read_bytes()[:-1])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, _, err = code(name, source, target)
    assert (status, err.count("\n")) == (2, 1)
    assert any(words in err for words in message.split("|"))
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_decompress_writes_over_its_own_array_but_not_over_another(code, small):
    np.save("other.npy", small[:3])
    assert [code("compress", f"{name}.npy", name)[0] for name in ("in", "other")] == [0, 0]
    assert [code("decompress", name, "out.npy")[0] for name in ("in", "other")] == [0, 0]
    assert code("decompress", "other", "in.npy")[0] == 2
    np.testing.assert_equal([np.load("out.npy"), np.load("in.npy")], [small[:3], small])


@pytest.mark.parametrize("name", ["huge.idx", "huge.gz", "long.idx", "huge.npy", "long.vdbz"])
def test_a_file_past_its_limit_is_refused_unread(code, stored, name):
    huge = struct.pack(">4I", 0x803, 2**25, 7, 7)
    starts = {"huge.idx": huge, "huge.gz": gzip.compress(huge), "long.idx": struct.pack(">4I", 0x803, 2, 7, 7)}
    if name == "huge.npy":
        np.lib.format.open_memmap(name, "w+", np.uint8, (2**25, 7, 7))
    else:
        Path(name).write_bytes(starts.get(name) or (stored / "digits.vdbz").read_bytes())
        os.truncate(name, 2**31)  # Sparse: it takes no room on disk.
    tracemalloc.start()
    status, _, err = code("decompress" if name.endswith("vdbz") else "compress", name, "out")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (status, err.count("\n"), "at most" in err or "more values" in err) == (2, 1, True)
    assert peak < 2**26
