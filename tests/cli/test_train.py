import json
import pkgutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import vdb_tf
from vdb_tf.cli import commands

ROOT = Path(__file__).parents[2]


def script(name, *arguments):
    return [sys.executable, ROOT / "bin" / f"{name}.py", *map(str, arguments)]


@pytest.mark.parametrize("name", [module.name for module in pkgutil.iter_modules(commands.__path__)])
def test_help_lists_our_flags_without_the_slow_imports(name):
    python, *rest = script(name, "--help")
    done = subprocess.run([python, "-X", "importtime", *rest], capture_output=True, text=True, check=True)
    assert "Flags:\n  --" in done.stdout
    assert "logtostderr" not in done.stdout
    assert not {"tensorflow", "matplotlib", "pandas"} & set(done.stderr.split())


def test_a_run_folder_has_all_its_parts(sample_run):
    run = vdb_tf.Run(sample_run)
    names = {path.name for path in sample_run.glob("[!.]*")}
    assert names == {
        "config.json",
        "history.csv",
        "metrics.json",
        "model.keras",
        "training.png",
        "checkpoints",
        "events",
        "examples.npy",
        "misfits.npy",
    }
    assert run.config["libraries"].keys() >= {"tensorflow", "keras"}
    assert run.metrics["test_accuracy"] > 0.8
    assert 0 < run.metrics["test_izy_bits"] < run.metrics["test_j_bits"] < np.log2(10) < run.metrics["test_rate_bits"]
    assert run.history["test_j_bits"].tolist() == pytest.approx([run.metrics["test_j_bits"]])


def test_a_finished_run_is_reported(vdb, sample_run):
    code, out, _ = vdb("train_mnist", "--dataset=mnist_sample", "--epochs=1", "--checkpoint_dir", sample_run)
    assert code == 0
    assert "already finished" in out
    assert f"{vdb_tf.Run(sample_run).metrics['test_accuracy']:.2%}" in out
    assert str(sample_run / "training.png") in out


def test_evaluate_in_a_new_process_is_quiet_and_repeats_the_runs_scores(sample_run, tmp_path, monkeypatch):
    monkeypatch.delenv("TF_CPP_MIN_LOG_LEVEL", raising=False)
    arguments = script("evaluate", "--checkpoint_dir", sample_run, "--batch_size=77", "--output_dir", tmp_path)
    assert subprocess.run(arguments, capture_output=True, text=True, check=True).stderr == ""
    scores, stored = json.loads((tmp_path / "evaluation.json").read_text()), vdb_tf.Run(sample_run).metrics
    for name in ("test_accuracy", "test_rate_bits", "test_j_bits", "test_izy_bits"):
        assert scores[name] == pytest.approx(stored[name], rel=1e-5)


def test_kill_9_during_a_checkpoint_loses_nothing(vdb, tmp_path):
    flags = ["--dataset=mnist_sample", "--epochs=3", "--batch_size=1000", "--schedule=sequential", "--encoder_steps=2"]
    run = vdb_tf.Run(tmp_path / "killed")
    with subprocess.Popen(
        script("train_mnist", *flags, "--checkpoint_dir", run.path), stdout=subprocess.DEVNULL
    ) as child:
        while not (run.checkpoint_path.exists() and list(run.checkpoint_path.parent.glob(".partial*"))):
            assert child.poll() is None
            time.sleep(0.002)
        child.kill()
    assert "Going on from epoch" in vdb("train_mnist", *flags, "--checkpoint_dir", run.path)[1]
    assert vdb("train_mnist", *flags, "--checkpoint_dir", tmp_path / "unbroken")[0] == 0
    np.testing.assert_equal(
        *(vdb_tf.load_model(tmp_path / name / "model.keras").get_weights() for name in ("killed", "unbroken"))
    )
    assert not list(run.path.rglob(".partial*"))


@pytest.mark.parametrize(
    "flag",
    [
        "--beta=-1",
        "--beta=nan",
        "--beta=big",
        "--num_samples=0",
        "--latent_dim=1000000",
        "--epochs=0",
        "--seed=-1",
        "--objective=elbo",
        "--recipe=slow",
        "--precision=half",
        "--learning_rate=0",
        "--distribute=all",
        "--betta=1",
    ],
)
def test_a_bad_flag_gives_one_line_that_names_it(vdb, flag, tmp_path):
    code, _, err = vdb("train_mnist", "--dataset=mnist_sample", "--checkpoint_dir", tmp_path / "run", flag)
    assert (code, err.count("\n")) == (2, 1)
    assert flag[2:].partition("=")[0] in err
    assert not (tmp_path / "run").exists()


def test_train_cifar10_trains_resnet20_and_learns(vdb, tmp_path):
    labels = np.arange(40) % 2
    images = np.random.default_rng(0).integers(128, size=(40, 8, 8, 3), dtype=np.uint8)
    images[..., 0] += np.uint8(127 * labels)[:, None, None]
    np.savez(tmp_path / "red.npz", x_train=images, y_train=labels)
    flags = f"--dataset={tmp_path / 'red.npz'}", "--batch_size=8", "--epochs=4", "--learning_rate=0.002"
    assert vdb("train_cifar10", *flags, f"--checkpoint_dir={tmp_path / 'run'}")[0] == 0
    run = vdb_tf.Run(tmp_path / "run")
    assert (run.settings.network, run.settings.latent_dim, run.settings.recipe) == ("resnet20", 20, "plain")
    assert run.history["loss_bits"].iloc[-1] < run.history["loss_bits"][0] / 2
