"""The arrays of an `.npz` file. They are read a chunk at a time, so they may be larger than memory."""

import contextlib
import functools
import math
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from vdb_tf.data import storage
from vdb_tf.errors import InputError

MOST_EXAMPLES = 100_000_000


class Array:
    """One array of the file, of which only the header has been read."""

    def __init__(self, member: zipfile.Path) -> None:
        self._member = member
        with member.open("rb") as file:
            is_short = np.lib.format.read_magic(file) == (1, 0)
            read = np.lib.format.read_array_header_1_0 if is_short else np.lib.format.read_array_header_2_0
            self.shape, self._by_column, self.dtype = read(file)
            self._start = file.tell()

    def __str__(self) -> str:
        return f"{self._member.stem} in {self._member.root.filename}"

    def check_size(self) -> None:
        if self.shape[:1] > (MOST_EXAMPLES,):
            raise InputError(f"{self}: expected at most {MOST_EXAMPLES:,} examples, received {self.shape[0]:,}")
        held = self._member.root.getinfo(self._member.at).file_size - self._start
        if held < (needed := math.prod(self.shape) * self.dtype.itemsize):
            raise InputError(f"{self} is cut short: expected {needed:,} bytes for {self.shape}, received {held:,}")

    @functools.cached_property
    def extremes(self) -> tuple[float, float]:
        each = np.array([(chunk.min(), chunk.max()) for chunk in self.chunks()], np.float64)
        return each.min(), each.max()

    def chunks(self) -> Iterator[np.ndarray]:
        size = storage.rows_per_chunk(self.shape, self.dtype)
        with self._member.open("rb") as file:
            if self._by_column:  # No example is in one piece.
                yield from storage.chunks_of(np.lib.format.read_array(file, allow_pickle=False))
                return
            file.seek(self._start)
            for start in range(0, self.shape[0], size):
                shape = (min(size, self.shape[0] - start), *self.shape[1:])
                yield np.frombuffer(file.read(math.prod(shape) * self.dtype.itemsize), self.dtype).reshape(shape)


@contextlib.contextmanager
def opened(path: Path) -> Iterator[dict[str, Array]]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield {member.stem: Array(member) for member in zipfile.Path(archive).iterdir()}
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError) as error:
        raise InputError(f"{path} can't be read as an .npz file: {error}") from error
