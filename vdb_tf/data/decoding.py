"""One image file to upright, opaque pixels of 8 bits."""

import contextlib
import dataclasses
import struct
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from PIL import Image, ImageFile
from PIL.ExifTags import Base as Tag

from vdb_tf.data import naming, pixels
from vdb_tf.data.reading import DEPTHS, GROUNDS, Reading, is_hidden
from vdb_tf.errors import InputError

MOST_PIXELS = 250_000_000
FULL_SIZE_PIXELS, REDUCTION = 64_000_000, 4  # A larger image has each side divided by this as it is decoded.
FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "AVIF", "PPM")

# For each EXIF orientation: whether to swap the axes, then to flip top to bottom, then left to right.
TURNS = {1: (0, 0, 0), 2: (0, 0, 1), 3: (0, 1, 1), 4: (0, 1, 0), 5: (1, 0, 0), 6: (1, 0, 1), 7: (1, 1, 1), 8: (1, 1, 0)}
ORIENTATION_TAG = Tag.Orientation.value

# Pillow keeps only the high bytes of 16-bit colour. Told of the other byte order, it keeps the low ones.
_OTHER_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}
_LOW_BYTES = {"LA;16B": "RGBA"} | {
    f"{mode};16{order}": f"{mode};16{other}"
    for mode in ("RGB", "RGBA", "RGBX")
    for order, other in _OTHER_ORDER.items()
}

File = Path | IO[bytes]


class BadFile(InputError):
    def __init__(self, file: File, fault: str) -> None:
        self.name, self.fault = name_of(file), fault
        super().__init__(f"{self.name} {fault}")


class Header(NamedTuple):
    height: int
    width: int
    may_have_colour: bool
    may_be_transparent: bool
    has_open_depth: bool  # It has 16 bits, and doesn't say that fewer are in use.


@dataclasses.dataclass(frozen=True)
class Picture:
    """A file's values as they are stored, [height, width, 1 or 3], and what it says of them.

    `peak` is None if the file declares its depth, and then `values` have 8 bits already.
    """

    values: np.ndarray
    alpha: np.ndarray | None = None
    peak: int | None = None
    zero_is_white: bool = False

    def on(self, reading: Reading) -> np.ndarray:
        colour = self.values if self.peak is None else reading.eight_bits(self.values)
        colour = 255 - colour if self.zero_is_white else colour
        return colour if self.alpha is None else pixels.on_ground(colour, self.alpha, reading.ground)

    def contrasts(self, reading: Reading, grounds: tuple[int, ...] = GROUNDS) -> dict[int, int]:
        """The widest range of a channel, on each of those grounds."""
        images = {ground: dataclasses.replace(reading, ground=ground) for ground in grounds}
        return {g: int(max(map(np.ptp, np.moveaxis(self.on(each), 2, 0)))) for g, each in images.items()}


def name_of(file: File) -> str:
    return naming.printable(file if isinstance(file, Path) else getattr(file, "name", "an image"))


def read_header(file: File) -> Header:
    with _opened(file) as image:
        height, width = image.size if _turn(image)[0] else image.size[::-1]
        colour = Image.getmodebase(image.mode) != "L"
        return Header(height, width, colour, image.has_transparency_data, _depth(image) is None)


def decode(file: File, reading: Reading | None = None, checked: bool = True) -> np.ndarray:
    """uint8 [height, width, 1 or 3]. If `checked`, a file that the reading would clip or turn blank is refused."""
    reading = reading or Reading()
    picture = read_picture(file, reading.version)
    if checked and picture.peak is not None and not reading.suits(picture.peak):
        raise BadFile(file, f"has another depth: {reading.expected_peak}; rescale it, or save it with 8 bits")
    if checked and picture.alpha is not None:
        contrasts = picture.contrasts(reading, tuple({0, 255, reading.ground}))
        if is_hidden(contrasts, reading.ground):
            raise BadFile(file, f"would be blank: {reading.expected_drawing}; give it a ground of its own")
    return picture.on(reading)


def read_picture(file: File, version: int = 2) -> Picture:
    """Turned as its EXIF orientation says."""
    with _opened(file) as image:
        depth, raw_mode = _depth(image), _raw_mode(image)
        if image.width * image.height > FULL_SIZE_PIXELS:
            image.draft(None, (image.width // REDUCTION, image.height // REDUCTION))
        image.load()
        values, alpha = _planes(image, depth)
        # Pillow inverts the TIFFs of up to 8 bits itself.
        inverted = depth != 8 and version > 1 and _tag(image, Tag.PhotometricInterpretation) == 0
        turn = _turn(image)
    if depth is None and values.dtype == np.uint8:
        values = values.astype(np.uint16) << 8 | _low_bytes(file, raw_mode)
    elif depth and depth > 8:
        values = Reading(depth if version > 1 else 16).eight_bits(values)
    peak = int(values.max()) if depth is None else None
    return Picture(_turned(values, turn), None if alpha is None else _turned(alpha, turn), peak, inverted)


def declared_peak(file: File) -> int:
    """The white level that a TIFF hints at, as 4,095 for 12 bits, or else 0."""
    with _opened(file) as image:
        level = np.max(_tag(image, Tag.MaxSampleValue) or 0)
    return int(level) if level in [2**bits - 1 for bits in DEPTHS[:-1]] else 0


def _depth(image: ImageFile.ImageFile) -> int | None:
    """The bits in use in the values that Pillow gives, if the file says."""
    if not image.mode.startswith("I"):
        return None if _raw_mode(image) in _LOW_BYTES else 8
    if image.format == "PPM" and image.tile[0].codec_name != "raw":  # Pillow has scaled it by its maxval.
        return 16
    return 12 if _raw_mode(image) == "I;12" else None


def _raw_mode(image: ImageFile.ImageFile) -> str:
    arguments = image.tile[0].args if image.tile else None
    return str(arguments[0] if isinstance(arguments, tuple) and arguments else arguments)


def _tag(image: Image.Image, tag: Tag) -> int | tuple[int, ...] | None:
    return getattr(image, "tag_v2", {}).get(tag)


def _planes(image: Image.Image, depth: int | None) -> tuple[np.ndarray, np.ndarray | None]:
    """The colour and, unless all is opaque, the alpha."""
    if image.mode.startswith("I"):  # Grey of 16 bits, which converting would clip
        grey = np.asarray(image).astype(np.uint16)[..., None]
        if "transparency" not in image.info:
            return grey, None
        opaque = grey != image.info["transparency"]
        return grey * opaque, opaque * np.uint8(255)
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
    image = image if image.mode == mode else image.convert(mode)
    if depth == 8 and image.width * image.height > FULL_SIZE_PIXELS:
        image = image.reduce(REDUCTION)
    values = np.atleast_3d(np.asarray(image))
    return values[..., :3], values[..., 3:] if mode == "RGBA" and values[..., 3].min() < 255 else None


def _low_bytes(file: File, raw_mode: str) -> np.ndarray:
    with _opened(file) as image:
        other = _LOW_BYTES[raw_mode]
        image.tile = [t._replace(args=(other, *t.args[1:]) if isinstance(t.args, tuple) else other) for t in image.tile]
        values = np.asarray(image)
    return values[..., 1:2] if raw_mode == "LA;16B" else values[..., :3]


def _turn(image: Image.Image) -> tuple[int, ...]:
    if image.format == "TIFF":  # Pillow turns these itself.
        return TURNS[1]
    try:
        # A PNG's own `getexif` decodes every pixel, in case the tag follows them. This one uses what has been read.
        return TURNS.get(Image.Image.getexif(image).get(ORIENTATION_TAG, 1), TURNS[1])
    except struct.error, SyntaxError, ValueError:  # Damaged EXIF, which viewers ignore too
        return TURNS[1]


def _turned(values: np.ndarray, turn: tuple[int, ...]) -> np.ndarray:
    swap, flip, mirror = turn
    return (values.swapaxes(0, 1) if swap else values)[:: -1 if flip else 1, :: -1 if mirror else 1]


@contextlib.contextmanager
def _opened(file: File) -> Iterator[ImageFile.ImageFile]:
    too_large = f"is too large: expected at most {MOST_PIXELS:,} pixels, received"
    try:
        with (
            # Given a name, Pillow maps an uncompressed TIFF into memory, and scrambles it if it needs a quarter turn.
            file.open("rb") if isinstance(file, Path) else contextlib.nullcontext(file) as stream,
            _with_our_own_limits(),
            Image.open(stream, formats=FORMATS) as image,
        ):
            if image.width * image.height > MOST_PIXELS:
                raise BadFile(file, f"{too_large} {image.width:,} x {image.height:,}")
            if image.mode in ("F", "I") and (image.mode, image.format) != ("I", "PPM"):
                raise BadFile(file, "has pixels with no set range: expected unsigned ones of up to 16 bits")
            if getattr(image, "is_animated", False) and image.format != "MPO":  # An MPO is a photo with a preview.
                raise BadFile(file, "has several frames or pages: expected one picture")
            yield image
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise BadFile(file, f"{too_large} far more") from error
    except Image.UnidentifiedImageError as error:
        raise BadFile(file, f"can't be read: expected an image in one of {', '.join(FORMATS)}") from error
    except (OSError, SyntaxError, ValueError, EOFError, struct.error) as error:
        raise BadFile(file, f"can't be read: {getattr(error, 'strerror', None) or error}") from error


@contextlib.contextmanager
def _with_our_own_limits() -> Iterator[None]:
    """Pillow's limit on size is lower, and global. Its warnings, about size and about metadata, name no file."""
    before, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MOST_PIXELS
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        Image.MAX_IMAGE_PIXELS = before
