"""A benchmark remade from clean test images by our generators, one cached file for each set."""

import hashlib
from importlib.metadata import version

import numpy as np
from numpy.typing import ArrayLike

from vdb_tf import cache, files
from vdb_tf.corruptions import generate
from vdb_tf.corruptions.benchmarks import Benchmark, benchmark_named
from vdb_tf.corruptions.source import Source
from vdb_tf.errors import InputError

# A new release of one of these may draw other random numbers, or round differently.
_LIBRARIES = ("numpy", "scipy")


def regenerated(benchmark_name: str, images: ArrayLike, labels: ArrayLike, seed: int = 0) -> Source:
    """Our re-implementation of a benchmark, on any test set of its image shape.

    Each set is generated when first loaded, and kept in the user's cache.

    Args:
        benchmark_name: "mnist_c" or "cifar10_c".
        images: The clean images, uint8 (N, H, W, C).
        labels: Their integer labels, (N,).
        seed: As in `corrupt`.
    """
    benchmark = benchmark_named(benchmark_name)
    images, labels = benchmark.check_images(np.array(images, order="C")), np.asarray(labels)
    if not len(images):
        raise InputError("`images` must hold at least one image. Received none.")
    if labels.shape != (len(images),) or labels.dtype.kind not in "iu":
        raise InputError(
            f"`labels` must be integers of shape ({len(images)},), one for each image. "
            f"Received: {labels.dtype} of shape {labels.shape}"
        )
    return _Regenerated(benchmark, images, labels.astype(np.int64), generate.check_seed(seed))


class _Regenerated(Source):
    name = "regenerated"

    def __init__(self, benchmark: Benchmark, images: np.ndarray, labels: np.ndarray, seed: int) -> None:
        self.benchmark, self._images, self._labels, self._seed = benchmark, images, labels, seed
        recipe = (benchmark.name, seed, generate.GENERATOR_VERSION, *map(version, _LIBRARIES))
        digest = hashlib.sha256(repr(recipe).encode())
        digest.update(images.data)
        digest.update(labels.data)
        self.fingerprint = digest.hexdigest()[:16]
        self._folder = files.cache_dir() / "corruptions" / f"{benchmark.name}-regenerated-{self.fingerprint}"

    def load(self, corruption: str, severity: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        severity = self.benchmark.check_set(corruption, severity)
        path = self._folder / f"{corruption}-{severity}.npy"
        note = path.with_suffix(".json")
        if not path.is_file() or cache.recall(note) != cache.sha256(path):
            corrupted = generate.corrupt(self._images, self.benchmark.name, corruption, severity, self._seed)
            files.write_array(path, corrupted)
            cache.remember(note, cache.sha256(path))
        return np.load(path, mmap_mode="r"), self._labels.copy()
