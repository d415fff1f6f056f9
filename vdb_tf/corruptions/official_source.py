"""A benchmark as its authors published it."""

from pathlib import Path

import numpy as np

from vdb_tf import cache, files
from vdb_tf.corruptions import layout
from vdb_tf.corruptions.benchmarks import Benchmark, benchmark_named
from vdb_tf.corruptions.source import Source


def official(benchmark_name: str, data_dir: str | Path | None = None) -> Source:
    """The published data: a folder in `data_dir`, else an archive there, else one checksummed download.

    Archives are unpacked into the user's cache, so `data_dir` may be read-only.

    Args:
        benchmark_name: "mnist_c" or "cifar10_c".
        data_dir: Where to look. By default `VDB_DATA_DIR`, else the user's cache.

    Raises:
        InputError: A local file is missing, cut short or of the wrong shape.
        VdbError: The download failed.
    """
    benchmark = benchmark_named(benchmark_name)
    return _Official(benchmark, _find_folder(benchmark, files.data_dir(data_dir)))


class _Official(Source):
    name = "official"

    def __init__(self, benchmark: Benchmark, folder: Path) -> None:
        layout.check(benchmark, folder)
        self.benchmark, self._folder = benchmark, folder
        self.fingerprint = layout.fingerprint(benchmark, folder)

    def load(self, corruption: str, severity: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        severity = self.benchmark.check_set(corruption, severity)
        images, labels = layout.read(self.benchmark, self._folder, corruption)
        return images[severity - 1], labels


def _find_folder(benchmark: Benchmark, data_dir: Path) -> Path:
    if (folder := data_dir / benchmark.archive.folder).is_dir():
        return folder
    path = data_dir / benchmark.archive.file_name
    archive = path if path.is_file() else None
    sha256 = cache.sha256_once(archive) if archive else benchmark.archive.sha256
    folder = files.cache_dir() / "corruptions" / f"{benchmark.name}-official-{sha256[:16]}"
    from vdb_tf.corruptions.archives import unpack

    unpack(benchmark, archive, folder)
    return folder
