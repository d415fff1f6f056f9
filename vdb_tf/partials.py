"""Folders for work in progress, which don't outlive their writer for long, however it ends.

Each has a lock beside it, which the system frees when the writer dies. So anyone can tell which ones are abandoned.
"""

import contextlib
import shutil
import signal
import threading
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

import filelock

PREFIX = ".partial-"
_DIGITS = 8
_ENDINGS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


class _Ended(BaseException):
    """A signal, on its way through the `finally` blocks."""


@contextlib.contextmanager
def partial_folder(parent: Path, mode: int = 0o777) -> Iterator[Path]:
    """Yields a new hidden folder in `parent`, and removes it afterwards unless the block has renamed it."""
    parent.mkdir(parents=True, exist_ok=True)
    clear_abandoned(parent)
    folder = parent / f"{PREFIX}{uuid.uuid4().hex[:_DIGITS]}"
    with _unwinding_on_signals():
        try:
            with _lock_of(folder):
                folder.mkdir(mode)
                yield folder
        finally:
            _remove(folder)


def clear_abandoned(parent: Path) -> None:
    """Removes what killed writers left in `parent`, and nothing of a living one."""
    for entry in list(parent.glob(f"{PREFIX}{'[0-9a-f]' * _DIGITS}*")):
        partial = entry.with_name(entry.name.removesuffix(".lock"))
        with contextlib.suppress(OSError), _lock_of(partial).acquire(blocking=False):  # In use, or another user's
            _remove(partial)


def _lock_of(partial: Path) -> filelock.BaseFileLock:
    return filelock.FileLock(f"{partial}.lock")


def _remove(partial: Path) -> None:
    shutil.rmtree(partial, ignore_errors=True)
    for file in (partial, Path(f"{partial}.lock")):
        with contextlib.suppress(OSError):
            file.unlink()


@contextlib.contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """A signal that would end the process at once still ends it, but only after the block has tidied up."""

    def unwind(number: int, frame: object) -> NoReturn:
        received.append(number)
        raise _Ended

    received: list[int] = []
    in_main_thread = threading.current_thread() is threading.main_thread()
    ours = [number for number in _ENDINGS if in_main_thread and signal.getsignal(number) == signal.SIG_DFL]
    try:
        for number in ours:
            signal.signal(number, unwind)
        yield
    finally:
        for number in ours:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
