"""Image files to upright, opaque pixels of 8 bits."""

import contextlib
import logging
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import Image, ImageFile

from vdb_tf.data import pixels, storage
from vdb_tf.data.pixels import Shape
from vdb_tf.errors import InputError

MOST_PIXELS = 64_000_000
FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "AVIF", "PPM")

# For each EXIF orientation: whether to swap the axes, then to flip top to bottom, then left to right.
TURNS = {1: (0, 0, 0), 2: (0, 0, 1), 3: (0, 1, 1), 4: (0, 1, 0), 5: (1, 0, 0), 6: (1, 0, 1), 7: (1, 1, 1), 8: (1, 1, 0)}
ORIENTATION_TAG = 0x0112

File = Path | IO[bytes]

log = logging.getLogger(__name__)


def read_images(files: Callable[[], Iterable[File]], wanted: Shape, origin: str) -> Any:
    """Decodes the files to one shape. What `wanted` leaves open of the size and the channels is set to suit them.

    `files` is called for each pass over them. The first reads only headers, so a bad one is found at once.
    """
    sizes = np.fromiter(map(_size, files()), "2i4")
    if len(wanted) == 1:
        raise InputError(f"{origin}: expected {pixels.in_words(wanted)}, received image files")
    size = wanted[:2] or pixels.usual_size(sizes)
    shape = (*size, wanted[2] if wanted[2:] else 3 if any(map(_has_colour, files())) else 1)
    if resized := (sizes != size).any(axis=1).sum():
        log.info("%s: resized %d of %d images to %d x %d.", origin, resized, len(sizes), *size)
    return storage.gather((pixels.fit(image, shape)[None] for image in _decoded(files(), origin)), (len(sizes), *shape))


def decode(file: File) -> np.ndarray:
    """uint8 [height, width, 1 or 3], turned as its EXIF orientation says. What is transparent becomes white."""
    with _opened(file) as image:
        return _upright(image)


def _decoded(files: Iterable[File], origin: str) -> Iterator[np.ndarray]:
    dim = []
    for file in files:
        with _opened(file) as image:
            values = _upright(image)
            if image.mode.startswith("I") and 0 < np.asarray(image).max() < 2**12:
                dim.append(getattr(file, "name", "the first"))
        yield values
    if dim:
        log.warning(
            "%s: %d images, such as %s, have 16 bits but use at most 12, so they are read as almost black. "
            "Scale them so that white is 65,535.",
            *(origin, len(dim), dim[0]),
        )


def _upright(image: ImageFile.ImageFile) -> np.ndarray:
    image.load()
    values = np.atleast_3d(_eight_bits(image))
    swap, flip, mirror = _turn(image)
    return (values.swapaxes(0, 1) if swap else values)[:: -1 if flip else 1, :: -1 if mirror else 1]


def _eight_bits(image: ImageFile.ImageFile) -> np.ndarray:
    if image.mode.startswith("I"):  # Grey of 16 bits, which Pillow would clip. It keeps colour's high byte itself.
        values = np.asarray(image)
        return np.where(values == image.info.get("transparency"), 255, values >> 8).astype(np.uint8)
    if image.has_transparency_data:
        return pixels.on_white(np.asarray(image.convert("RGBA")))
    return np.asarray(image if image.mode in ("L", "RGB") else image.convert("RGB"))


def _turn(image: Image.Image) -> tuple[int, ...]:
    if image.format == "TIFF":  # Pillow turns these itself.
        return TURNS[1]
    # A PNG's own `getexif` decodes every pixel, in case the tag follows them. This one uses what has been read.
    return TURNS.get(Image.Image.getexif(image).get(ORIENTATION_TAG, 1), TURNS[1])


def _size(file: File) -> Shape:
    with _opened(file) as image:
        return image.size if _turn(image)[0] else image.size[::-1]


def _has_colour(file: File) -> bool:
    with _opened(file) as image:
        if Image.getmodebase(image.mode) == "L":
            return False
    values = decode(file)
    return bool((values != values[..., :1]).any())


@contextlib.contextmanager
def _opened(file: File) -> Iterator[ImageFile.ImageFile]:
    name = file if isinstance(file, Path) else getattr(file, "name", "an image")
    too_large = f"{name}: expected at most {MOST_PIXELS:,} pixels, received"
    try:
        with (
            # Given a name, Pillow maps an uncompressed TIFF into memory, and scrambles it if it needs a quarter turn.
            file.open("rb") if isinstance(file, Path) else contextlib.nullcontext(file) as stream,
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            Image.open(stream, formats=FORMATS) as image,
        ):
            if image.width * image.height > MOST_PIXELS:
                raise InputError(f"{too_large} {image.width:,} x {image.height:,}")
            if image.mode in ("F", "I") and (image.mode, image.format) != ("I", "PPM"):
                raise InputError(f"{name}: expected unsigned pixels of 8 or 16 bits, received ones with no set range")
            if getattr(image, "is_animated", False) and image.format != "MPO":  # An MPO is a photo with a preview.
                raise InputError(f"{name}: expected one picture, received several frames or pages")
            yield image
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(f"{too_large} far more") from error
    except Image.UnidentifiedImageError as error:
        raise InputError(f"{name} can't be read: expected an image in one of {', '.join(FORMATS)}") from error
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"{name} can't be read: {error}") from error
