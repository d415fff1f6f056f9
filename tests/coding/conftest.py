import os
import sys
from pathlib import Path

import numpy as np
import pytest

import vdb_tf
from vdb_tf import data


@pytest.fixture(scope="session")
def stored():
    return Path(__file__).parents[2] / "testdata" / "coding"


@pytest.fixture(scope="session")
def model(stored):
    """A small trained autoencoder of 14 × 14 digits. Tests must not change it."""
    return vdb_tf.load_model(stored / "model.keras")


@pytest.fixture(scope="session")
def images():
    """1,000 digits that the model wasn't trained on."""
    return data.load("mnist_sample").test.images[:, ::2, ::2]


@pytest.fixture(scope="session")
def other_kernels():
    """The environment for a process with other vector instructions and threads."""
    return os.environ | {
        "NPY_DISABLE_CPU_FEATURES": " ".join(np.show_config("dicts")["SIMD Extensions"].get("found", [])),
        "OPENBLAS_CORETYPE": "Nehalem",
        "OPENBLAS_NUM_THREADS": "3",
        "TF_ENABLE_ONEDNN_OPTS": "0",
        "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
    }
