import gc
import os
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from vdb_tf import data
from vdb_tf.cli import main

os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")  # As in the commands
REAL_DATA_DIR = os.environ.get("VDB_DATA_DIR")


def pytest_collection():
    gc.disable()  # What is imported lasts to the end, so to look through it for garbage only takes time.


def pytest_collection_finish():
    """Two logical CPUs, for the tests of mirroring. This has to come before TensorFlow's first operation."""
    gc.freeze()
    gc.set_threshold(20_000)  # Tracing a graph makes objects by the thousand.
    gc.enable()
    if tf := sys.modules.get("tensorflow"):
        cpu = tf.config.list_physical_devices("CPU")[0]
        tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """No test reads or writes the user's cache, nor finds the real data unless it asks."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VDB_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("TFDS_DATA_DIR", str(tmp_path_factory.mktemp("tfds")))
        patch.delenv("VDB_DATA_DIR", raising=False)
        yield


@pytest.fixture(scope="session", autouse=True)
def no_waiting_for_the_disk():
    """No test's file has to outlive a power cut."""
    with mock.patch("os.fsync", lambda descriptor: None):
        yield


@pytest.fixture(scope="session")
def real_data_dir():
    if not REAL_DATA_DIR:
        pytest.skip("needs the real MNIST and CIFAR-10: set VDB_DATA_DIR")
    return Path(REAL_DATA_DIR)


@pytest.fixture
def vdb(capsys):
    """Runs a command in this process, and gives its exit code, its output and its errors."""

    def run(name, *arguments):
        capsys.readouterr()
        return main.run(name, [str(argument) for argument in arguments]), *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def digits():
    """230 training and 100 test digits: with batches of 50, five steps an epoch, the last one short."""
    sample = data.load("mnist_sample")
    train, test = sample.train.take(np.arange(230)), sample.test.take(np.arange(100))
    return data.Dataset("digits", "the sample", train, test, sample.class_names)


@pytest.fixture(scope="session")
def sample_run(tmp_path_factory):
    """The paper's network after one epoch on the bundled sample. Tests that write to it must copy it first."""
    folder = tmp_path_factory.mktemp("runs") / "sample run"
    assert main.run("train_mnist", ["--dataset=mnist_sample", "--epochs=1", f"--checkpoint_dir={folder}"]) == 0
    return folder


@pytest.fixture
def blank_figures(monkeypatch):
    """Figures are made and written, but not laid out or painted, which is most of their cost."""
    monkeypatch.setattr("matplotlib.figure.Figure.draw", lambda figure, renderer: None)


@pytest.fixture
def policy():
    """Sets Keras's global precision for one test."""
    import keras

    yield keras.config.set_dtype_policy
    keras.config.set_dtype_policy("float32")
