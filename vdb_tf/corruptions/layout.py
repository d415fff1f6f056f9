"""Reads a folder that is laid out like a published archive.

MNIST-C has `NAME/test_images.npy` and `NAME/test_labels.npy`. CIFAR-10-C has `NAME.npy`, with the five
severities one after the other, and a single `labels.npy`.
"""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from vdb_tf import cache, files
from vdb_tf.corruptions.benchmarks import Benchmark
from vdb_tf.errors import InputError


def file_names(benchmark: Benchmark, corruptions: Iterable[str]) -> list[str]:
    """The files that hold these corruptions, relative to the benchmark's folder."""
    return sorted({name for corruption in corruptions for name in _pair(benchmark, corruption)})


def read(benchmark: Benchmark, folder: Path, corruption: str) -> tuple[np.ndarray, np.ndarray]:
    """A corruption at all S severities: memory-mapped images (S, N, H, W, C) and their labels (N,)."""
    images_path, labels_path = (folder / name for name in _pair(benchmark, corruption))
    images, labels = _memory_map(images_path), _memory_map(labels_path)
    levels = len(benchmark.severities)
    if labels.dtype.kind not in "iu" or labels.ndim != 1 or not labels.size:
        raise InputError(
            f"{labels_path} must hold a vector of integer labels. Received: {labels.dtype} of shape {labels.shape}"
        )
    first = np.array(labels[: len(labels) // levels], np.int64)
    if not np.array_equal(labels, np.tile(first, levels)):
        raise InputError(
            f"{labels_path} must hold the test labels {levels} times over, once for each severity. "
            f"Received {len(labels)} labels that do not repeat so."
        )
    shape = (len(labels), *benchmark.image_shape)
    if images.dtype != np.uint8 or images.shape != shape:
        raise InputError(
            f"{images_path} must hold uint8 images of shape {shape}. Received: {images.dtype} of shape {images.shape}"
        )
    return images.reshape(levels, -1, *benchmark.image_shape), first


def check(benchmark: Benchmark, folder: Path) -> None:
    """Refuses a folder unless all the corruptions that count can be read. No pixel is touched."""
    for corruption in benchmark.corruptions:
        read(benchmark, folder, corruption)


def fingerprint(benchmark: Benchmark, folder: Path) -> str:
    """A hash of the names and contents of the benchmark's files that are there."""
    names = file_names(benchmark, benchmark.corruptions + benchmark.extra)
    contents = [(name, cache.sha256_once(folder / name)) for name in names if (folder / name).is_file()]
    return hashlib.sha256(repr(contents).encode()).hexdigest()[:16]


def _pair(benchmark: Benchmark, corruption: str) -> tuple[str, str]:
    if benchmark.name == "mnist_c":
        return f"{corruption}/test_images.npy", f"{corruption}/test_labels.npy"
    return f"{corruption}.npy", "labels.npy"


def _memory_map(path: Path) -> np.ndarray:
    if not path.is_file():
        raise InputError(f"{path} is missing: the published archive has this file.")
    return files.map_array(path)
