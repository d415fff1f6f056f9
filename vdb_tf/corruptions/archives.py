"""Downloads and unpacks a published archive."""

import logging
import shutil
import tarfile
import time
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

import filelock
import pooch
import requests
import urllib3

from vdb_tf import __version__, cache, files, partials
from vdb_tf.corruptions import layout
from vdb_tf.corruptions.benchmarks import Benchmark
from vdb_tf.errors import InputError, VdbError

# Seconds to wait for a connection (to each of the host's addresses in turn), and then for the next bytes.
TIMEOUT = (4, 20)
RETRIES, LONGEST_WAIT = 3, 120  # When the host asks for a pause. The wait is in seconds.

log = logging.getLogger(__name__)


def unpack(benchmark: Benchmark, archive: Path | None, target: Path) -> None:
    """Makes the folder `target`, whole or not at all, from `archive` or else from a download.

    One that is there already is kept if its files are still as they were unpacked.
    """
    note = target.with_suffix(".json")

    def is_sound() -> bool:
        return cache.recall(note) == layout.fingerprint(benchmark, target)

    if is_sound():
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(target.with_suffix(".lock")), partials.partial_folder(target.parent) as staging:
        if is_sound():  # Another process made it while we waited.
            return
        unpacked = staging / benchmark.archive.folder
        _extract(benchmark, archive or _download(benchmark, staging), unpacked)
        shutil.rmtree(target, ignore_errors=True)
        unpacked.rename(target)
        cache.remember(note, layout.fingerprint(benchmark, target))


def _download(benchmark: Benchmark, folder: Path) -> Path:
    archive = benchmark.archive
    try:
        pooch.retrieve(archive.url, archive.sha256, archive.file_name, folder, downloader=_fetch)
    except (OSError, ValueError, urllib3.exceptions.InvalidHeader) as error:  # A wrong checksum is a ValueError.
        raise VdbError(
            f"Could not download {benchmark.title} from {archive.url}. Put {archive.file_name} or the folder "
            f"{archive.folder} in --data_dir, or pass --corruptions=regenerated to score on our "
            f"re-implementation instead of the published data. The cause: {error}"
        ) from error
    return folder / archive.file_name


def _fetch(url: str, output_file: str, owner: pooch.Pooch | None) -> None:
    """Does as Zenodo asks of programs: says who is calling, and pauses when told to."""
    headers = {"User-Agent": f"vdb_tf/{__version__}"}
    download = pooch.HTTPDownloader(progressbar=True, chunk_size=2**20, timeout=TIMEOUT, headers=headers)
    for _ in range(RETRIES):
        try:
            return download(url, output_file, owner)
        except requests.HTTPError as error:
            if error.response is None or error.response.status_code not in (429, 503):
                raise
            _pause(error.response.headers.get("Retry-After", "10"))
    return download(url, output_file, owner)


def _pause(retry_after: str) -> None:
    seconds = urllib3.Retry().parse_retry_after(retry_after)
    if seconds > LONGEST_WAIT:
        raise OSError(f"the host is busy, and asks to be tried again in {seconds:.0f} s")
    log.warning("The host is busy. Trying again in %.0f s.", seconds)
    time.sleep(seconds)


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
