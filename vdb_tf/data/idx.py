"""IDX, the format of the MNIST files."""

import gzip
import io
import math
import struct
import zlib
from pathlib import Path

import numpy as np

from vdb_tf.errors import InputError

MAX_VALUES = 2**30
_UNSIGNED_BYTES = b"\0\0\x08"
_MAX_AXES = 32


def read_idx(path: Path) -> np.ndarray:
    """Reads an array of unsigned bytes from an IDX file, gzipped if its name ends in `.gz`.

    No more is read than the header announces, and nothing if that is past the limit.
    """
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            shape = _read_shape(path, file)
            content = file.read(math.prod(shape) + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error, struct.error) as error:
        raise InputError(f"{path} is damaged: {error}") from error
    if len(content) != math.prod(shape):
        found = len(content) if len(content) < math.prod(shape) else "more"
        raise InputError(f"{path} is damaged: its header gives the shape {shape}, but it has {found} values")
    return np.frombuffer(content, np.uint8).reshape(shape)


def _read_shape(path: Path, file: io.BufferedIOBase) -> tuple[int, ...]:
    magic, rank = struct.unpack(">3sB", file.read(4))
    if magic != _UNSIGNED_BYTES or rank > _MAX_AXES:
        raise InputError(f"{path} is not an IDX file of unsigned bytes")
    shape = struct.unpack(f">{rank}I", file.read(4 * rank))
    if math.prod(max(side, 1) for side in shape) > MAX_VALUES:
        raise InputError(f"{path}: expected at most {MAX_VALUES:,} values in one file, received the shape {shape}")
    return shape
