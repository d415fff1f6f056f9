"""A sweep knows its runs by their data, and its records by all their keys."""

import dataclasses
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import vdb_tf
from vdb_tf import data
from vdb_tf.errors import InputError, VdbError
from vdb_tf.experiments.jobs import Job, task_for
from vdb_tf.experiments.reproduction import comparable, jobs_for
from vdb_tf.experiments.summary import summarise
from vdb_tf.runs import provenance
from vdb_tf.runs.records import Record, run_id

ROOT = Path(__file__).parents[2]
STORED = ROOT / "testdata/format_1"
JOB = Job(vdb_tf.Settings("./data.npz", network="mlp", latent_dim=4, epochs=1))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))


def write_data(seed):
    """Returns its fingerprint."""
    images = np.random.default_rng(seed).integers(256, size=(40, 8, 8), dtype=np.uint8)
    np.savez("data.npz", x_train=images, y_train=np.arange(40) % 2)
    return data.load_for(JOB.settings).fingerprint


def test_a_worker_finds_its_data_from_another_folder_resumes_and_refuses_a_newer_file(tmp_path):
    name = run_id(JOB.settings, write_data(seed=0))
    task = task_for(JOB, tmp_path / name, tmp_path)
    Path("elsewhere").mkdir()
    os.chdir("elsewhere")
    record = task()
    assert (record.run_id, record.settings.dataset) == (name, "./data.npz")
    os.chdir(tmp_path)
    assert task().history == record.history  # It holds the seconds of each epoch.
    shutil.rmtree(name)
    write_data(seed=1)
    with pytest.raises(VdbError, match="has changed since the sweep began"):
        task()
    assert not Path(name).exists()


def test_a_dry_run_looks_at_the_data_and_points_out_another_precision(vdb, invent, scouting_here):
    flags = ["--dataset=./data.npz", "--network=mlp", "--results_dir=~/results", "--dry_run"]
    fingerprint = write_data(seed=0)
    invent(Job(vdb_tf.settings_for({"dataset": "./data.npz", "network": "mlp"})), 0.1, fingerprint).write(
        Path("results")
    )
    out = vdb("sweep", *flags, "--precision=float32,mixed_bfloat16")[1]
    assert "2 runs, 1 to do" in out
    assert "1 have a record that differs only in precision: --precision=float32" in out
    write_data(seed=1)
    assert "1 runs, 1 to do" in vdb("sweep", *flags)[1]


def test_seeds_on_different_data_share_no_row_and_no_table(invent):
    jobs = jobs_for("short", ["table1"], seeds=[0, 1], keep={"beta": [1e-3], "latent_dim": [2], "num_samples": [1]})
    old, new = invent(jobs[0], 0.1, "old"), invent(jobs[1], 0.3, "new")
    assert [row[:4] for row in summarise([old, new]).texts[1:]] == [
        ["old", "test", "1", "90.00"],
        ["new", "test", "1", "70.00"],
    ]
    assert comparable([old, new], jobs, [new]) == [new]


@pytest.mark.parametrize(
    ("scores", "shown"),
    [
        ({"rmse": 1234.56, "log_loss_bits": 2}, {"RMSE": "1235", "Log-loss (bits)": "2.000"}),
        ({"negative_elbo_bits_per_pixel": 1.5}, {"Negative ELBO (bits per pixel)": "1.5000"}),
    ],
)
def test_the_table_shows_the_scores_of_the_task(invent, scores, shown):
    metrics = {f"test_{name}": value for name, value in (scores | {"rate_bits": 3}).items()}
    header, row = summarise([dataclasses.replace(invent(JOB), metrics=metrics)]).texts
    assert dict(zip(header, row, strict=True)) == {"Split": "test", "Seeds": "1", **shown, "Rate (bits)": "3.00"}


@pytest.mark.parametrize(
    ("only", "keys"),
    [
        ("table1", ["metrics", "test_accuracy"]),
        ("table1", ["config", "settings", "seed"]),
        ("table1", ["config", "data"]),
        ("table1", ["posteriors"]),
        ("figure2", ["metrics", "train_izy_bits"]),
        ("figure3", ["history", "test_rate_bits"]),
    ],
)
def test_a_record_that_lacks_a_key_is_named_in_one_line(vdb, only, keys):
    source = min(ROOT.glob("results/records/mnist-vdb-beta0.001-M12-K256-oneshot-averaged-*.json"))
    part = record = json.loads(source.read_text())
    for key in keys[:-1]:
        part = part[key]
    del part[keys[-1]]
    Path("records").mkdir()
    Path("records", source.name).write_text(json.dumps(record))
    code, _, err = vdb("reproduce", f"--only={only}", "--results_dir=~")
    assert (code, err.count("\n")) == (2, 1)
    assert f"{source.name} can't be read as a record: it lacks {keys[-1]!r}" in err


@pytest.mark.parametrize("kept", [0, 12])
def test_a_cut_history_makes_no_record(kept):
    run = vdb_tf.Run(shutil.copytree(STORED / "run", "run"))
    *whole, last = run.history_path.read_text().splitlines(keepends=True)
    run.history_path.write_text("".join(whole) + last[:kept])
    with pytest.raises(InputError, match=r"history\.csv"):
        Record.of(run, None, None)


def test_a_sweep_leaves_tensorflow_and_so_the_gpu_to_its_workers(small_files):
    script = """
import sys, unittest.mock, vdb_tf
small = vdb_tf.Settings("~/data.npz", network="~/backbone.keras", latent_dim=3, num_samples=1, epochs=1)
with unittest.mock.patch("vdb_tf.experiments.sweep.scout", return_value=[small]):  # One start of TensorFlow less
    jobs = vdb_tf.jobs_over({"dataset": ["~/data.npz"]})
outcome = vdb_tf.sweep(jobs, results_dir="~/results", runs_dir="~/runs")
print(len(outcome.records), "tensorflow" in sys.modules)
"""
    environment = os.environ | {"PYTHONPATH": str(ROOT), "TF_CPP_MIN_LOG_LEVEL": "3"}
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=environment)
    assert (ended.stdout, ended.stderr) == ("1 False\n", "")
    assert len(list(Path("results/records").iterdir())) == 1
    assert not Path("~").exists()


def test_the_codes_fingerprint_sees_sub_folders(tmp_path):
    (source := tmp_path / "inner/part.py").parent.mkdir()
    before = provenance.code_fingerprint((str(tmp_path),))
    source.write_text("changed = True")
    assert provenance.code_fingerprint((str(tmp_path),)) != before


def test_a_run_names_the_version_that_ran_though_another_is_installed(tmp_path, monkeypatch):
    (installed := tmp_path / "vdb_tf-9.9.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: vdb_tf\nVersion: 9.9\n")
    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    assert provenance.library_versions()["vdb_tf"] == vdb_tf.__version__
