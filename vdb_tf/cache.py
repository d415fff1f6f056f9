"""Notes in the user's cache. Each carries a checksum, so that a damaged one counts as missing."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from vdb_tf import files


def remember(note: Path, value: Any) -> None:
    files.write_json(note, {"value": value, "checksum": _checksum(note, value)})


def recall(note: Path) -> Any:
    """What was remembered in this very file, or else None."""
    try:
        content = json.loads(note.read_bytes())
        return content["value"] if content["checksum"] == _checksum(note, content["value"]) else None
    except FileNotFoundError, ValueError, KeyError, TypeError:
        return None


def remembered(note: Path, compute: Callable[[], Any]) -> Any:
    if (value := recall(note)) is None:
        remember(note, value := compute())
    return value


def sha256(path: Path) -> str:
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def sha256_once(path: Path) -> str:
    """A file's hash, remembered until the file is touched, so that gigabytes are read for it only once."""
    status = path.stat()
    state = repr((str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    note = files.cache_dir() / "corruptions" / "hashes" / hashlib.sha256(state.encode()).hexdigest()
    return remembered(note, lambda: sha256(path))


def _checksum(note: Path, value: Any) -> str:
    return hashlib.sha256(json.dumps([note.parent.name, note.name, value]).encode()).hexdigest()
