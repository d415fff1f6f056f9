"""Where derived files go, and how they are written so that a crash never leaves half of one."""

import contextlib
import errno
import json
import os
import shutil
import tempfile
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from vdb_tf import partials
from vdb_tf.errors import InputError

_CANNOT_WRITE = (errno.EACCES, errno.EDQUOT, errno.EFBIG, errno.ENOSPC, errno.EPIPE, errno.EROFS)


def cache_dir() -> Path:
    """The user's cache, for downloads and for everything derived from a data folder."""
    return Path(os.environ.get("VDB_CACHE_DIR") or platformdirs.user_cache_dir("vdb_tf")).expanduser()


def data_dir(given: str | Path | None = None) -> Path:
    """The folder to look for data in: the one given, else `VDB_DATA_DIR`, else the user's cache."""
    return Path(given or os.environ.get("VDB_DATA_DIR") or cache_dir()).expanduser()


@contextlib.contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yields a private file name. If the block succeeds, `path` gets that file's content, whole and flushed to disk.

    A link is followed, a file keeps its permissions, and a pipe or a device is fed.
    """
    path = path.expanduser()
    stream = is_stream(path)
    target = Path(os.path.realpath(path)) if path.is_symlink() else path
    try:
        with partials.partial_folder(Path(tempfile.gettempdir()) if stream else target.parent, 0o700) as folder:
            yield (partial := folder / path.name)
            if stream:
                _feed(path, partial)
            else:
                _replace(target, partial)
    except OSError as error:
        if partials.PREFIX in str(error.filename) or (error.errno in _CANNOT_WRITE and error.filename is None):
            error.filename, error.filename2 = str(path), None
        raise


def remove_partials(path: Path) -> None:
    """Clears what killed processes left of `atomic(path)`, as the next write in its folder would."""
    partials.clear_abandoned(Path(os.path.realpath(path)).parent)


def is_stream(path: Path) -> bool:
    """Whether `path` is a pipe, a device, or a name such as /dev/stdout for something that is already open."""
    return path.exists() and (descriptor_of(path) is not None or not (path.is_file() or path.is_dir()))


def descriptor_of(path: Path) -> int | None:
    """The number of the open file that `path` stands for: 1 for /dev/stdout, /dev/fd/1, or a link to either."""
    while path.exists():
        if path.parent.resolve() == Path("/dev/fd").resolve():
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def write_json(path: Path, content: Any) -> None:
    """Writes strict JSON (no NaN), atomically."""
    with atomic(path) as partial:
        partial.write_text(json.dumps(content, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def map_array(path: Path) -> np.ndarray:
    """The array in an `.npy` file, read-only. None of it is read until it is used, so its size can be checked first."""
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"{path}: expected an .npy file of numbers, but it is cut short or unreadable: {error}"
        ) from error


def write_array(path: Path, array: np.ndarray) -> None:
    """Writes an `.npy` file, atomically."""
    with atomic(path) as partial, partial.open("wb") as file:
        np.save(types.SimpleNamespace(write=file.write), array)  # Given the file itself, it hides why a write failed.


def _feed(stream: Path, partial: Path) -> None:
    descriptor = descriptor_of(stream)  # Opened anew by its name, a redirected output would start again at 0.
    sink = stream.open("wb") if descriptor is None else os.fdopen(os.dup(descriptor), "wb")
    with sink, partial.open("rb") as content:
        shutil.copyfileobj(content, sink)


def _replace(target: Path, partial: Path) -> None:
    with partial.open("rb+") as file:
        os.fsync(file.fileno())
    if target.is_file():
        _copy_access(target, partial)
    partial.replace(target)


def _copy_access(old: Path, new: Path) -> None:
    """The group, owner, mode and access list, as far as this user and this file system can set them."""
    status = old.stat()
    for owner, group in ((-1, status.st_gid), (status.st_uid, -1)) if os.name == "posix" else ():
        with contextlib.suppress(OSError):
            os.chown(new, owner, group)
    with contextlib.suppress(PermissionError):
        shutil.copystat(old, new)
    os.utime(new)
