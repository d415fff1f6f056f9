"""IDX, the format of the MNIST files."""

import gzip
import math
import struct
import zlib
from pathlib import Path

import numpy as np

from vdb_tf.errors import InputError

_UNSIGNED_BYTES = b"\0\0\x08"


def read_idx(path: Path) -> np.ndarray:
    """Reads an array of unsigned bytes from an IDX file, gzipped if its name ends in `.gz`."""
    try:
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        magic, rank = struct.unpack_from(">3sB", content)
        shape = struct.unpack_from(f">{rank}I", content, 4)
    except (gzip.BadGzipFile, EOFError, zlib.error, struct.error) as error:
        raise InputError(f"{path} is damaged: {error}") from error
    if magic != _UNSIGNED_BYTES:
        raise InputError(f"{path} is not an IDX file of unsigned bytes")
    values = np.frombuffer(content, np.uint8, offset=4 + 4 * rank)
    if values.size != math.prod(shape):
        raise InputError(f"{path} is damaged: its header gives the shape {shape}, but it has {values.size} values")
    return values.reshape(shape)
