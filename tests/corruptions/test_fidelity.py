"""The generators against the originals' statistics and the published arrays' hashes, on the real data."""

import hashlib
import io
import json
import struct
from pathlib import Path

import numpy as np
import pytest

from vdb_tf import data
from vdb_tf.corruptions import BENCHMARKS, corrupt

TESTDATA = Path(__file__).parents[2] / "testdata" / "corruptions"
STATS = json.loads((TESTDATA / "stats.json").read_text(encoding="utf-8"))
HASHES = json.loads((TESTDATA / "hashes.json").read_text(encoding="utf-8"))

# Grey levels allowed beyond four standard errors of the difference between two independent draws.
ALLOWANCE, FROST_ALLOWANCE = 0.05, 0.6


@pytest.fixture(scope="module")
def clean(real_data_dir):
    return {name: data.load(spec.dataset, real_data_dir).test.images for name, spec in BENCHMARKS.items()}


def statistics(corrupted, clean):
    corrupted = corrupted.astype(np.int32)
    return {
        "mean": corrupted.mean(),
        "rmse": np.sqrt(np.square(corrupted - clean).mean(axis=(1, 2, 3))).mean(),
        "dx": np.abs(np.diff(corrupted, axis=2)).mean(),
        "dy": np.abs(np.diff(corrupted, axis=1)).mean(),
    }


@pytest.mark.parametrize(
    ("benchmark_name", "name"),
    [(spec.name, name) for spec in BENCHMARKS.values() for name in spec.corruptions + spec.extra],
)
def test_statistics_match_the_original_generator(clean, benchmark_name, name):
    images = clean[benchmark_name][slice(*STATS["images"])]
    reference = STATS[benchmark_name][name]
    allowance = FROST_ALLOWANCE if name == "frost" else ALLOWANCE
    for severity in BENCHMARKS[benchmark_name].severities:
        expected = {
            key: pytest.approx(value, abs=4 * np.sqrt(2) * se + allowance)
            for key, (value, se) in reference.get(str(severity), reference).items()
        }
        assert statistics(corrupt(images, benchmark_name, name, severity), images) == expected, severity


@pytest.mark.parametrize(("name", "expected"), HASHES["mnist_c"]["hashes"].items())
def test_mnist_c_equals_the_published_array(clean, name, expected):
    idx = struct.pack(">4I", 2051, 10_000, 28, 28) + corrupt(clean["mnist_c"], "mnist_c", name).tobytes()
    assert hashlib.sha256(idx).hexdigest() == expected


@pytest.mark.parametrize(("name", "expected"), HASHES["cifar10_c"]["hashes"].items())
def test_cifar10_c_equals_the_published_array(clean, name, expected):
    npy = io.BytesIO()
    np.save(npy, np.concatenate([corrupt(clean["cifar10_c"], "cifar10_c", name, s) for s in range(1, 6)]))
    assert hashlib.md5(npy.getbuffer()).hexdigest() == expected
