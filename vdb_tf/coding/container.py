"""What the two coders share: a file of a header, a payload and a CRC. docs/reference.md gives the layout."""

import dataclasses
import hashlib
import math
import struct
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from vdb_tf.errors import InputError

DIGEST_BYTES = 16

_HEADER = struct.Struct(f"<4sBB4I{DIGEST_BYTES}s{DIGEST_BYTES}s")
_CRC = struct.Struct("<I")

OnProgress = Callable[[int, int], object]  # Takes how much is done, and how much there is in all


def quietly(done: int, total: int) -> None:
    """Reports no progress."""


def digest_of(array: np.ndarray) -> bytes:
    return hashlib.sha256(np.ascontiguousarray(array).data).digest()[:DIGEST_BYTES]


class WrongModelError(InputError):
    """The file was written with other weights."""


@dataclasses.dataclass(frozen=True)
class Container:
    """The file of `compress`. A subclass with other constants is another kind of file.

    `shape` is that of the array as it was given. The digests are the first bytes of SHA-256 hashes.
    """

    MAGIC: ClassVar = b"VDBZ"
    VERSION: ClassVar = 1
    COMMAND: ClassVar = "compress"
    CONTENT: ClassVar = "images"
    MAX_VALUES: ClassVar = 2**30  # In one file. A header can't ask for more memory than this.

    shape: tuple[int, ...]
    model_digest: bytes
    content_digest: bytes
    payload: bytes

    def pack(self) -> bytes:
        sides, digests = (*self.shape, 0, 0)[:4], (self.model_digest, self.content_digest)
        body = _HEADER.pack(self.MAGIC, self.VERSION, len(self.shape), *sides, *digests) + self.payload
        return body + _CRC.pack(zlib.crc32(body))

    @classmethod
    def unpack(cls, content: bytes) -> Self:
        cls._check_start(content)
        body, crc = content[: -_CRC.size], content[-_CRC.size :]
        if len(body) < _HEADER.size or crc != _CRC.pack(zlib.crc32(body)):
            raise InputError("the file is truncated or altered: its checksum doesn't match")
        *_, model_digest, content_digest = _HEADER.unpack_from(body)
        cls.check_size(shape := _shape_in(body))
        return cls(shape, model_digest, content_digest, body[_HEADER.size :])

    @classmethod
    def read(cls, path: Path) -> bytes:
        """The content of such a file. One that is longer than its header allows is refused unread."""
        with path.open("rb") as file:
            cls._check_start(header := file.read(_HEADER.size))
        if len(header) == _HEADER.size:
            most = _HEADER.size + cls.longest_payload(min(math.prod(_shape_in(header)), cls.MAX_VALUES)) + _CRC.size
            if (size := path.stat().st_size) > most:
                raise InputError(
                    f"{path} is altered: expected at most {most:,} bytes, by its header; received {size:,}"
                )
            cls.check_size(_shape_in(header))
        return path.read_bytes()

    @staticmethod
    def longest_payload(values: int) -> int:
        return values

    @classmethod
    def check_size(cls, shape: tuple[int, ...]) -> None:
        if math.prod(max(side, 1) for side in shape) > cls.MAX_VALUES:
            raise InputError(
                f"{cls.CONTENT}: expected at most {cls.MAX_VALUES:,} values in one file, received the shape {shape}"
            )

    def check_model(self, digest: bytes) -> None:
        if not digest.startswith(self.model_digest):
            raise WrongModelError(
                f"wrong model: expected the one that wrote this file, whose hash is {self.model_digest.hex()}; "
                f"received {digest[:DIGEST_BYTES].hex()}"
            )

    @classmethod
    def _check_start(cls, content: bytes) -> None:
        if not content.startswith(cls.MAGIC):
            raise InputError(
                f"expected a file from {cls.COMMAND}, which starts with {cls.MAGIC!r}; received {content[:4]!r}"
            )
        if (version := content[4:5]) and version[0] != cls.VERSION:
            raise InputError(f"expected format version {cls.VERSION}, received {version[0]}: upgrade vdb_tf to read it")


def _shape_in(header: bytes) -> tuple[int, ...]:
    _, _, rank, *sides, _, _ = _HEADER.unpack_from(header)
    return tuple(sides[:rank])
