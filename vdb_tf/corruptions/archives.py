"""Downloads and unpacks a published archive."""

import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

import filelock
import pooch

from vdb_tf import files
from vdb_tf.corruptions import layout
from vdb_tf.corruptions.benchmarks import Benchmark
from vdb_tf.errors import InputError, VdbError

# Seconds to wait for a connection (to each of the host's addresses in turn), and then for the next bytes.
TIMEOUT = (4, 20)


def unpack(benchmark: Benchmark, archive: Path | None, target: Path) -> None:
    """Makes the folder `target`, whole or not at all, from `archive` or else from a download."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(target.with_suffix(".lock")):
        if target.is_dir():  # Another process made it while we waited.
            return
        # One fixed name, so that the gigabytes left by a killed process are cleared by the next.
        staging = target.with_suffix(".partial")
        shutil.rmtree(staging, ignore_errors=True)
        try:
            unpacked = staging / benchmark.archive.folder
            _extract(benchmark, archive or _download(benchmark, staging), unpacked)
            unpacked.rename(target)
        finally:
            shutil.rmtree(staging, ignore_errors=True)


def _download(benchmark: Benchmark, folder: Path) -> Path:
    archive = benchmark.archive
    downloader = pooch.HTTPDownloader(progressbar=True, chunk_size=2**20, timeout=TIMEOUT)
    try:
        pooch.retrieve(archive.url, archive.sha256, archive.file_name, folder, downloader=downloader)
    except (OSError, ValueError) as error:  # pooch reports a wrong checksum as a ValueError.
        raise VdbError(
            f"Could not download {benchmark.title} from {archive.url}. Put {archive.file_name} or the folder "
            f"{archive.folder} in --data_dir, or pass --corruptions=regenerated to score on our "
            f"re-implementation instead of the published data. The cause: {error}"
        ) from error
    return folder / archive.file_name


def _extract(benchmark: Benchmark, archive: Path, folder: Path) -> None:
    """Copies out the test files alone, to paths of our own making: no member can choose where it lands."""
    wanted = {
        PurePosixPath(benchmark.archive.folder, name): folder / name
        for name in layout.file_names(benchmark, benchmark.corruptions + benchmark.extra)
    }
    try:
        for name, content in _members(archive):
            if name in wanted:
                with files.atomic(wanted[name]) as partial, partial.open("wb") as copy:
                    shutil.copyfileobj(content, copy)
        layout.check(benchmark, folder)
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, InputError) as error:
        cause = " ".join(str(error).replace(str(folder), folder.name).split())
        raise InputError(
            f"{archive} must be a whole {benchmark.title} archive, but is cut short or damaged. "
            f"Replace it, or remove it to have it downloaded. The cause: {cause}"
        ) from error


def _members(archive: Path) -> Iterator[tuple[PurePosixPath, IO[bytes]]]:
    """The name and content of each file in a zip or tar archive. Links are never followed."""
    if archive.suffix == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            for name in zipped.namelist():
                with zipped.open(name) as stream:
                    yield PurePosixPath(name), stream
    else:
        with tarfile.open(archive) as tarred:
            for member in tarred:
                if member.isfile() and (content := tarred.extractfile(member)):
                    yield PurePosixPath(member.name), content
