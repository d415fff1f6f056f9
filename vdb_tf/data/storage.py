"""Where examples are kept: in memory if they are few, and otherwise in a file that is read as they are needed."""

import dataclasses
import itertools
import math
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from vdb_tf import files

IN_MEMORY_BYTES = 2**26
CHUNK_BYTES = 2**22


class _Scratch:
    """A nameless file in the user's cache. The system frees it when the process ends, however it ends.

    It is read rather than mapped, since mapped pages count towards the process's memory.
    """

    def __init__(self, chunks: Iterable[np.ndarray]) -> None:
        files.cache_dir().mkdir(parents=True, exist_ok=True)
        self._file = tempfile.TemporaryFile(dir=files.cache_dir())  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()  # tf.data reads on threads of its own.
        self._file.writelines(chunk.tobytes() for chunk in chunks)
        self._file.flush()

    def read_into(self, examples: np.ndarray, rows: np.ndarray) -> None:
        """Rows that follow one another are read in one go, up to a chunk. Nothing else is read ahead."""
        breaks = np.diff(rows, prepend=-2) != 1
        breaks[:: rows_per_chunk(examples.shape, examples.dtype)] = True
        size, buffer, file = examples[:1].nbytes, examples.reshape(-1).view(np.uint8).data, self._file.raw
        edges = (size * np.append(np.flatnonzero(breaks), len(rows))).tolist()
        with self._lock:
            for (start, stop), place in zip(itertools.pairwise(edges), (size * rows[breaks]).tolist(), strict=True):
                file.seek(place)
                file.readinto(buffer[start:stop])


@dataclasses.dataclass(frozen=True, eq=False)
class Stored:
    """Stands in for an array of examples. Indexing it reads nothing; `np.asarray` and iteration do."""

    scratch: _Scratch
    rows: np.ndarray
    example_shape: tuple[int, ...]
    dtype: np.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self), *self.example_shape)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Any) -> Any:
        chosen = dataclasses.replace(self, rows=np.atleast_1d(self.rows[rows]))
        return np.asarray(chosen)[0] if np.isscalar(rows) else chosen

    def __iter__(self) -> Iterator[np.ndarray]:
        for chunk in chunks_of(self):
            yield from chunk

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        examples = np.empty(self.shape, self.dtype)
        self.scratch.read_into(examples, self.rows)
        return np.asarray(examples, dtype)


@dataclasses.dataclass(frozen=True, eq=False)
class Joined:
    """Some rows of several arrays or `Stored`, numbered as if they lay end to end. Only `np.asarray` reads them."""

    parts: Sequence[Any]
    rows: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self), *self.parts[0].shape[1:])

    @property
    def dtype(self) -> np.dtype:
        return self.parts[0].dtype

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice | np.ndarray) -> Joined:
        return Joined(self.parts, self.rows[rows])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        examples, rows = np.empty(self.shape, dtype or self.dtype), self.rows
        for part in self.parts:
            inside = (rows >= 0) & (rows < len(part))
            examples[inside] = np.asarray(part[rows[inside]])
            rows = rows - len(part)
        return examples


def gather(chunks: Iterable[np.ndarray], shape: tuple[int, ...], dtype: Any = np.uint8) -> Any:
    """Joins batches of examples into an array of that shape, or into a `Stored` if it would be large."""
    typed = (chunk.astype(dtype, copy=False) for chunk in chunks)
    if math.prod(shape) * np.dtype(dtype).itemsize <= IN_MEMORY_BYTES:
        return np.concatenate(list(typed))
    return Stored(_Scratch(typed), np.arange(shape[0]), shape[1:], np.dtype(dtype))


def chunks_of(examples: Any) -> Iterator[np.ndarray]:
    """An array or a `Stored`, a few megabytes at a time."""
    size = rows_per_chunk(examples.shape, examples.dtype)
    return (np.asarray(examples[start : start + size]) for start in range(0, len(examples), size))


def rows_per_chunk(shape: tuple[int, ...], dtype: Any = np.uint8) -> int:
    return max(1, CHUNK_BYTES // (math.prod(shape[1:]) * np.dtype(dtype).itemsize))
