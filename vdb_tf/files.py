"""Where derived files go, and how they are written so that a crash never leaves half of one."""

import contextlib
import errno
import json
import os
import types
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

_CANNOT_WRITE = (errno.EACCES, errno.EDQUOT, errno.EFBIG, errno.ENOSPC, errno.EROFS)


def cache_dir() -> Path:
    """The user's cache, for downloads and for everything derived from a data folder."""
    return Path(os.environ.get("VDB_CACHE_DIR") or platformdirs.user_cache_dir("vdb_tf"))


def data_dir(given: str | Path | None = None) -> Path:
    """The folder to look for data in: the one given, else `VDB_DATA_DIR`, else the user's cache."""
    return Path(given or os.environ.get("VDB_DATA_DIR") or cache_dir()).expanduser()


@contextlib.contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yields a temporary file name that replaces `path`, flushed to disk, if the block succeeds."""
    partial = path.with_name(f".partial-{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if error.errno in _CANNOT_WRITE and error.filename in (None, str(partial)):
            error.filename = str(path)
        raise
    finally:
        if partial.exists():  # On a read-only disk, even removing a file that isn't there fails.
            partial.unlink()


def remove_partials(path: Path) -> None:
    """Clears what killed processes left of `atomic(path)`. The caller must be the only writer of `path`."""
    for partial in path.parent.glob(f".partial-*-{path.name}"):
        partial.unlink()


def write_json(path: Path, content: Any) -> None:
    """Writes strict JSON (no NaN), atomically."""
    with atomic(path) as partial:
        partial.write_text(json.dumps(content, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def write_array(path: Path, array: np.ndarray) -> None:
    """Writes an `.npy` file, atomically."""
    with atomic(path) as partial, partial.open("wb") as file:
        np.save(types.SimpleNamespace(write=file.write), array)  # Given the file itself, it hides why a write failed.
