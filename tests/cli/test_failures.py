"""Every command meets trouble in the same way: one line, the same exit code, and nothing lost."""

import contextlib
import errno
import json
import re
import resource
import shutil
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import tensorflow as tf

import vdb_tf
from vdb_tf.cli import main
from vdb_tf.cli.commands import decompose

TESTDATA = Path(__file__).parents[2] / "testdata"
TRAIN = (
    "train|--dataset=mnist_sample|--network=backbone.keras|--latent_dim=2|--schedule=sequential|--encoder_steps=2|"
    "--recipe=averaged|--batch_size=50|--learning_rate=0.02|--epochs=3|--checkpoint_dir=my run"
)
READERS = [
    "evaluate|--checkpoint_dir=my run|--output_dir=out put",
    "eval_mnistc|--checkpoint_dir=my run|--corruptions=regenerated|--output_dir=out put",
    "predict|--checkpoint_dir=my run|--input=digits.npz|--output=out put/labels.csv",
    "export_model|--checkpoint_dir=my run|--export_dir=out put",
    "compress|--checkpoint_dir=coder|--input=digits.npy|--output=out put/digits.vdbz",
    "decompress|--checkpoint_dir=coder|--input=digits.vdbz|--output=out put/digits.npy",
]
WRITERS = [*READERS, "decompose|--example|--json=out put/example.json", "reproduce|--only=table1|--output_dir=out put"]


def each(commands):
    return pytest.mark.parametrize("command", [c.split("|") for c in commands], ids=lambda command: command[0])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, digits, blank_figures):
    """Holds `my run`, a classifier, and `coder`, the same folder with an autoencoder in it."""
    monkeypatch.chdir(shutil.copytree(TESTDATA / "coding", tmp_path / "a folder"))
    shutil.copy(TESTDATA / "format_1/backbone.keras", ".")
    for name in ("my run", "coder"):
        shutil.copytree(TESTDATA / "format_1/run", name)
    shutil.move("model.keras", "coder/model.keras")
    np.savez("digits.npz", x=digits.test.images)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file() and path.name != ".lock"}


@contextlib.contextmanager
def no_file_larger_than(size):
    """A write past this size fails part of the way through, as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        with mock.patch("sys.dont_write_bytecode", True):  # A first import would leave a cut .pyc file for good.
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@each(WRITERS)
def test_a_full_disk_leaves_no_half_of_a_file(vdb, command):
    before = contents()
    with no_file_larger_than(200):
        code, _, err = vdb(*command)
    assert (code, err.count("\n")) == (1, 1)
    assert "File too large" in err
    assert ".partial" not in err
    assert contents() == before


def test_a_full_disk_in_training_keeps_the_model_and_the_checkpoint(vdb, monkeypatch):
    run, before = vdb_tf.Run("my run"), contents()
    with monkeypatch.context() as patch, no_file_larger_than(5000):  # The disk fills up after the run has begun.
        patch.setattr("vdb_tf.training.building.copy_of", lambda layer, precision: layer)
        patch.setattr("vdb_tf.training.runner.record_examples", lambda run, dataset: None)
        code, _, err = vdb(*TRAIN.split("|"))
    assert (code, err) == (1, f"error: {run.checkpoint_path}: File too large\n")
    assert {path for path, content in contents().items() if before.get(path) != content} == {run.config_path}
    assert "Going on from epoch 2" in vdb(*TRAIN.split("|"))[1]
    assert run.is_finished(3)


@each(WRITERS)
def test_an_output_that_cannot_be_made_is_named(vdb, command):
    Path("out put").touch()
    code, _, err = vdb(*command)
    assert (code, err.count("\n")) == (1, 1)
    assert err.startswith("error: out put")


@each([*READERS, TRAIN])
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda config: "{", "config.json is damaged"),
        (lambda config: json.dumps(config | {"data": {}}), "config.json is damaged"),
        (lambda config: json.dumps({"format_version": 99}), "format version 99"),
    ],
    ids=["cut short", "incomplete", "newer"],
)
def test_a_damaged_or_newer_run_is_named_and_left_alone(vdb, command, change, cause):
    for run in map(vdb_tf.Run, ("my run", "coder")):
        run.config_path.write_text(change(run.config))
    before = contents()
    code, _, err = vdb(*command)
    assert (code, err.count("\n")) == (2, 1)
    assert cause in err
    assert contents() == before


@each(READERS)
def test_a_model_that_is_cut_short_is_named(vdb, command):
    for run in map(vdb_tf.Run, ("my run", "coder")):
        run.model_path.write_bytes(run.model_path.read_bytes()[:-100])
    code, _, err = vdb(*command)
    assert (code, err.count("\n")) == (2, 1)
    assert "model.keras can't be loaded: it is cut short" in err


@each([*WRITERS, TRAIN])
def test_ctrl_c_while_writing_changes_nothing(vdb, command, monkeypatch):
    def interrupt(descriptor):
        raise KeyboardInterrupt

    before = contents()
    monkeypatch.setattr("os.fsync", interrupt)
    code, _, err = vdb(*command)
    assert (code, err.count("\n")) == (130, 1)
    assert contents() == before


@each(WRITERS)
def test_a_command_writes_in_the_home_folder_and_then_over_its_own_results_and_nothing_else(vdb, command, monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    monkeypatch.setenv("VDB_CACHE_DIR", "~/cache")
    assert vdb(*(re.sub("(dir|put|json)=", r"\1=~/", part) for part in command))[0] == 0
    assert list(Path("out put").iterdir())
    assert not Path("~").exists()
    if command[0] == "export_model":  # It adds a version, and writes over none.
        return
    assert vdb(*command)[0] == 0
    for path in sorted(Path("out put").iterdir()):
        own = path.read_bytes()
        path.write_text("A year of notes\n")
        before = contents()
        code, _, err = vdb(*command)
        assert (code, err.count("\n"), path.name in err) == (2, 1, True)
        assert contents() == before
        path.write_bytes(own)


@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("compress|--checkpoint_dir=coder|--input=digits.npy|--output", "coder/model.keras"),
        ("decompress|--checkpoint_dir=coder|--input=digits.vdbz|--output", "coder/earlier_models/new.keras"),
        ("predict|--checkpoint_dir=my run|--input=digits.npz|--output", "coder/history.csv"),
        ("decompose|--example|--json", "my run/metrics.json"),
        ("decompose|--example|--curves", "my run/training.png"),
    ],
)
def test_no_output_takes_the_place_of_any_runs_own_file(vdb, command, file, linked):
    (link := Path("link").with_suffix(Path(file).suffix)).symlink_to(file)
    before = contents()
    code, _, err = vdb(*command.split("|"), link if linked else file)
    assert (code, err.count("\n"), "a run folder" in err) == (2, 1, True)
    assert contents() == before


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        OSError(errno.ENOMEM, "Cannot allocate"),
        tf.errors.ResourceExhaustedError(None, None, "OOM\n\nat"),
    ],
    ids=lambda error: type(error).__name__,
)
def test_running_out_of_memory_is_one_line(vdb, monkeypatch, error):
    monkeypatch.setattr(decompose, "run", mock.Mock(side_effect=error))
    code, _, err = vdb("decompose")
    assert (code, err.count("\n"), err.startswith("error: out of memory")) == (1, 1, True)


def test_the_version(vdb, capsys, monkeypatch):
    monkeypatch.setattr("sys.argv", ["vdb", "--version"])
    main.main()
    assert capsys.readouterr().out == f"vdb_tf {vdb_tf.__version__}\n"
    assert vdb("train", "--version") == (0, f"vdb_tf {vdb_tf.__version__}\n", "")
