"""A set of image files to one array, all read in the same way."""

import collections
import logging
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import numpy as np

from vdb_tf.data import decoding, pixels, storage
from vdb_tf.data.dataset import Request
from vdb_tf.data.decoding import BadFile, File
from vdb_tf.data.reading import Reading
from vdb_tf.errors import InputError

T = TypeVar("T")
_HEADER = np.dtype(list(decoding.Header.__annotations__.items()))

log = logging.getLogger(__name__)


def read_images(files: Callable[[], Iterable[File]], request: Request, origin: str) -> tuple[Any, Reading]:
    """Decodes the files to one shape, and says how they were read. `files` is called for each pass over them."""
    if len(request.shape) == 1:
        raise InputError(f"{origin}: expected {pixels.in_words(request.shape)}, received image files")
    passes = _Passes(files, origin)
    reading = request.reading or _reading_for(passes)

    def decode(file: File) -> np.ndarray:
        return decoding.decode(file, reading, checked=not request.first_rules)

    sizes = np.stack([passes.headers["height"], passes.headers["width"]], axis=1)
    size = request.shape[:2] or pixels.usual_size(sizes)
    colours = ((image != image[..., :1]).any() for image in passes.map(decode, "may_have_colour"))
    shape = (*size, request.shape[2] if request.shape[2:] else 3 if any(colours) else 1)
    images = storage.gather((pixels.fit(image, shape)[None] for image in passes.last(decode)), (len(sizes), *shape))
    if resized := (sizes != size).any(axis=1).sum():
        log.info("%s: resized %d of %d images to %d x %d.", origin, resized, len(sizes), *size)
    if reading.version == 1:
        _mention_dim_files(passes)
    return images, reading


def _mention_dim_files(passes: "_Passes") -> None:
    """Such a run may have been trained on them, so they can't be refused."""
    if dim := sum(passes.map(lambda file: 0 < (decoding.read_picture(file).peak or 0) < 2**12, "has_open_depth")):
        log.warning(
            "%s: %d images use at most 12 of their 16 bits, and this run reads them as almost black. "
            "A run in a new folder finds their white level.",
            *(passes.origin, dim),
        )


def _reading_for(passes: "_Passes") -> Reading:
    def peak(file: File) -> tuple[str, int]:
        return decoding.name_of(file), max(decoding.read_picture(file).peak or 0, decoding.declared_peak(file))

    def contrasts(file: File) -> dict[int, int] | None:
        picture = decoding.read_picture(file)
        return None if picture.alpha is None else picture.contrasts(reading)

    peaks = dict(passes.map(peak, "has_open_depth"))
    reading = Reading.for_peaks(np.fromiter(peaks.values(), int), peaks, passes.origin)
    reading = reading.for_drawings(list(filter(None, passes.map(contrasts, "may_be_transparent"))))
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
        headers = (self._try(decoding.read_header, row, file) for row, file in enumerate(files()))
        self.headers = np.fromiter((header or (1, 1, 0, 0, 0) for header in headers), _HEADER)

    def map(self, read: Callable[[File], T], only: str | None = None) -> Iterator[T]:
        """What `read` gives for each file, or `only` for those whose header has that flag."""
        chosen = self.headers[only] if only else np.ones(len(self.headers), bool)
        for row, file in enumerate(self._files() if chosen.any() else ()):
            if chosen[row] and row not in self._bad and (result := self._try(read, row, file)) is not None:
                yield result

    def last(self, read: Callable[[File], T]) -> Iterator[T]:
        yield from (result for result in self.map(read) if not self._bad)
        names = collections.defaultdict(list)
        for _, bad in sorted(self._bad.items()):
            names[bad.fault].append(bad.name)
        if names:
            faults = (f"{'each of ' * (len(some) > 1)}{', '.join(some)} {fault}" for fault, some in names.items())
            count = f"{len(self._bad)} files can't be used: " if len(self._bad) > 1 else ""
            raise InputError(count + "; ".join(faults))

    def _try(self, read: Callable[[File], T], row: int, file: File) -> T | None:
        try:
            return read(file)
        except BadFile as bad:
            self._bad[row] = BadFile(file, bad.fault)  # Without the traceback, which holds the pixels
            return None
