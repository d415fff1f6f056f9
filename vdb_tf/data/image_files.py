"""A set of image files to one array, all read in the same way."""

import collections
import contextlib
import dataclasses
import hashlib
import logging
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from vdb_tf.data import decoding, kept, pixels, storage
from vdb_tf.data.dataset import Request
from vdb_tf.data.decoding import BadFile, File
from vdb_tf.data.reading import Reading
from vdb_tf.errors import InputError

# Files are worth keeping in the cache from this many bytes on. To open one takes as long as to decode some bytes.
FEWEST_KEPT_BYTES, BYTES_FOR_OPENING = 2**22, 2**11

_HEADER = np.dtype(list(decoding.Header.__annotations__.items()))

log = logging.getLogger(__name__)


def read_images(files: Callable[[], Iterable[File]], request: Request, origin: str) -> tuple[Any, Reading]:
    """Decodes the files to one shape, and says how they were read. `files` is called for each pass over them.

    What each pass finds in a large set is kept in the cache, under a hash of the files' bytes.
    """
    if len(request.shape) == 1:
        raise InputError(f"{origin}: expected {pixels.in_words(request.shape)}, received image files")
    passes = _Passes(files, origin)
    reading = request.reading or _reading_for(passes)

    def decode(file: File) -> np.ndarray:
        return decoding.decode(file, reading, checked=not request.first_rules)

    def channels() -> int:
        colours = ((image != image[..., :1]).any() for image in passes.map(decode, "may_have_colour"))
        return 3 if any(colours) else 1

    def decode_all() -> Any:
        return storage.gather((pixels.fit(image, shape)[None] for image in passes.last(decode)), (len(sizes), *shape))

    sizes, rules = np.stack([passes.headers["height"], passes.headers["width"]], axis=1), (reading, request.first_rules)
    size = request.shape[:2] or pixels.usual_size(sizes)
    shape = (*size, request.shape[2] if request.shape[2:] else passes.kept_number(("channels", rules), channels))
    images = passes.kept(("pixels", rules), (len(sizes), *shape), np.uint8, decode_all)
    passes.keep_all()
    if resized := (sizes != size).any(axis=1).sum():
        log.info("%s: resized %d of %d images to %d x %d.", origin, resized, len(sizes), *size)
    if reading.version == 1:
        _mention_dim_files(passes)
    return images, reading


def _mention_dim_files(passes: _Passes) -> None:
    """Such a run may have been trained on them, so they can't be refused."""
    if dim := sum(passes.map(lambda file: 0 < (decoding.read_picture(file).peak or 0) < 2**12, "has_open_depth")):
        log.warning(
            "%s: %d images use at most 12 of their 16 bits, and this run reads them as almost black. "
            "A run in a new folder finds their white level.",
            *(passes.origin, dim),
        )


def _reading_for(passes: _Passes) -> Reading:
    def peak(file: File) -> tuple[str, int]:
        return decoding.name_of(file), max(decoding.read_picture(file).peak or 0, decoding.declared_peak(file))

    def contrasts(file: File) -> dict[int, int] | None:
        picture = decoding.read_picture(file)
        return None if picture.alpha is None else picture.contrasts(reading)

    def ground() -> int:
        return reading.for_drawings(list(filter(None, passes.map(contrasts, "may_be_transparent")))).ground

    peaks = dict(passes.map(peak, "has_open_depth"))
    reading = Reading.for_peaks(np.fromiter(peaks.values(), int), peaks, passes.origin)
    reading = dataclasses.replace(reading, ground=passes.kept_number(("ground", reading), ground))
    if reading.bits != Reading.bits:
        log.info("%s: its 16-bit images use %d bits, so %d is white.", passes.origin, reading.bits, 2**reading.bits - 1)
    if reading.ground != Reading.ground:
        log.info(
            "%s: what is transparent becomes %d of 255, as white would hide drawings.", passes.origin, reading.ground
        )
    return reading


class _Passes:
    """Goes over the files, of which it has read the headers. Bad ones are passed over, and all named at the end."""

    def __init__(self, files: Callable[[], Iterable[File]], origin: str) -> None:
        self._files, self.origin = files, origin
        self._bad: dict[int, BadFile] = {}
        self._new: dict[object, Any] = {}
        self._contents = self._hash()
        self.headers = np.asarray(self.kept("headers", self._contents[1:], _HEADER, self._read_headers))

    def kept(self, what: object, shape: tuple[int, ...], dtype: Any, make: Callable[[], Any]) -> Any:
        """An array from the cache, or else made now."""
        if not self._contents or (array := kept.recall((self._contents, what), shape, dtype)) is None:
            array = self._new[what] = make()
        return array

    def kept_number(self, what: object, make: Callable[[], int]) -> int:
        return np.asarray(self.kept(what, (1,), np.int64, lambda: np.array([make()], np.int64))).item()

    def keep_all(self) -> None:
        """For when the last pass has found no bad file. Nothing is kept if a file changed while it was being read."""
        if self._contents and self._new and self._hash() == self._contents:
            for what, array in self._new.items():
                kept.keep((self._contents, what), array)

    def map[T](self, read: Callable[[File], T], only: str | None = None) -> Iterator[T]:
        """What `read` gives for each file, or `only` for those whose header has that flag."""
        chosen = self.headers[only] if only else np.ones(len(self.headers), bool)
        for row, file in enumerate(self._files() if chosen.any() else ()):
            if chosen[row] and row not in self._bad and (result := self._try(read, row, file)) is not None:
                yield result

    def last[T](self, read: Callable[[File], T]) -> Iterator[T]:
        yield from (result for result in self.map(read) if not self._bad)
        names = collections.defaultdict(list)
        for _, bad in sorted(self._bad.items()):
            names[bad.fault].append(bad.name)
        if names:
            faults = (f"{'each of ' * (len(some) > 1)}{', '.join(some)} {fault}" for fault, some in names.items())
            count = f"{len(self._bad)} files can't be used: " if len(self._bad) > 1 else ""
            raise InputError(count + "; ".join(faults))

    def _read_headers(self) -> np.ndarray:
        headers = (self._try(decoding.read_header, row, file) for row, file in enumerate(self._files()))
        return np.fromiter((header or (1, 1, 0, 0, 0) for header in headers), _HEADER)

    def _hash(self) -> tuple:
        """That of all the files in their order, and their number. Empty if they are not to be kept."""
        digest, count, size = hashlib.sha256(), 0, 0
        try:
            for file in self._files() if kept.most_bytes() else ():
                if isinstance(file, Path) and not file.is_file():  # A pipe can be read only once.
                    return ()
                with file.open("rb", buffering=0) if isinstance(file, Path) else contextlib.nullcontext(file) as stream:
                    while content := stream.read(2**18):
                        digest.update(content)
                    digest.update(stream.tell().to_bytes(8))
                    count, size = count + 1, size + stream.tell() + BYTES_FOR_OPENING
        except OSError:  # Decoding will name it.
            return ()
        return (digest.hexdigest(), count) if size >= FEWEST_KEPT_BYTES else ()

    def _try[T](self, read: Callable[[File], T], row: int, file: File) -> T | None:
        try:
            return read(file)
        except BadFile as bad:
            self._bad[row] = BadFile(file, bad.fault)  # Without the traceback, which holds the pixels
            return None
