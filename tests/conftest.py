import os
from pathlib import Path

import pytest

REAL_DATA_DIR = os.environ.get("VDB_DATA_DIR")


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """No test reads or writes the user's cache, nor finds the real data unless it asks."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VDB_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("TFDS_DATA_DIR", str(tmp_path_factory.mktemp("tfds")))
        patch.delenv("VDB_DATA_DIR", raising=False)
        yield


@pytest.fixture(scope="session")
def real_data_dir():
    if not REAL_DATA_DIR:
        pytest.skip("needs the real MNIST and CIFAR-10: set VDB_DATA_DIR")
    return Path(REAL_DATA_DIR)
