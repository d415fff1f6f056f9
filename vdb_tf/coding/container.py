"""The compressed file: a header, a payload and a CRC. docs/coding.md gives the layout."""

import dataclasses
import math
import struct
import zlib
from pathlib import Path

from vdb_tf.errors import InputError

MAGIC, VERSION = b"VDBZ", 1
DIGEST_BYTES = 16
MAX_VALUES = 2**30  # In one file. A header can't ask for more memory than this.

_HEADER = struct.Struct(f"<4sBB4I{DIGEST_BYTES}s{DIGEST_BYTES}s")
_CRC = struct.Struct("<I")


@dataclasses.dataclass(frozen=True)
class Container:
    """`shape` is that of the array as it was given. The digests are the first bytes of SHA-256 hashes."""

    shape: tuple[int, ...]
    model_digest: bytes
    content_digest: bytes
    payload: bytes

    def pack(self) -> bytes:
        sides = (*self.shape, 0, 0)[:4]
        header = _HEADER.pack(MAGIC, VERSION, len(self.shape), *sides, self.model_digest, self.content_digest)
        body = header + self.payload
        return body + _CRC.pack(zlib.crc32(body))

    @classmethod
    def unpack(cls, content: bytes) -> "Container":
        _check_start(content)
        body, crc = content[: -_CRC.size], content[-_CRC.size :]
        if len(body) < _HEADER.size or crc != _CRC.pack(zlib.crc32(body)):
            raise InputError("the file is truncated or altered: its checksum doesn't match")
        *_, model_digest, content_digest = _HEADER.unpack_from(body)
        check_size(shape := _shape_in(body))
        return cls(shape, model_digest, content_digest, body[_HEADER.size :])


def read_file(path: Path) -> bytes:
    """The content of a compressed file. One that is longer than its header allows is refused unread."""
    with path.open("rb") as file:
        _check_start(header := file.read(_HEADER.size))
    if len(header) == _HEADER.size:
        longest = _HEADER.size + min(math.prod(_shape_in(header)), MAX_VALUES) + _CRC.size
        if (size := path.stat().st_size) > longest:
            raise InputError(f"{path} is altered: expected at most {longest:,} bytes, by its header; received {size:,}")
        check_size(_shape_in(header))
    return path.read_bytes()


def check_size(shape: tuple[int, ...]) -> None:
    if math.prod(max(side, 1) for side in shape) > MAX_VALUES:
        raise InputError(f"images: expected at most {MAX_VALUES:,} values in one file, received the shape {shape}")


def _check_start(content: bytes) -> None:
    if not content.startswith(MAGIC):
        raise InputError(f"expected a file from compress, which starts with {MAGIC!r}; received {content[:4]!r}")
    if (version := content[4:5]) and version[0] != VERSION:
        raise InputError(f"expected format version {VERSION}, received {version[0]}: upgrade vdb_tf to read it")


def _shape_in(header: bytes) -> tuple[int, ...]:
    _, _, rank, *sides, _, _ = _HEADER.unpack_from(header)
    return tuple(sides[:rank])
