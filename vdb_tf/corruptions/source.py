"""What the published and the regenerated data have in common."""

from abc import ABC, abstractmethod

import numpy as np

from vdb_tf.corruptions.benchmarks import Benchmark

SOURCES = ("official", "regenerated")


class Source(ABC):
    """The corrupted test sets of one benchmark.

    Attributes:
        benchmark: The benchmark.
        name: "official" or "regenerated". Show it beside every result.
        fingerprint: A string that changes whenever the data would.
    """

    benchmark: Benchmark
    name: str
    fingerprint: str

    @abstractmethod
    def load(self, corruption: str, severity: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """One set: uint8 images (N, H, W, C), memory-mapped and read-only, and int64 labels (N,).

        The images stay resident only while the array is referenced. MNIST-C needs no `severity`.
        """
