"""Reads a PNG's or a JPEG's header with TensorFlow's core operations, whose own decoders ignore orientation.

Whatever might be read otherwise than `data/decoding.py` reads it is refused.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from vdb_tf.data.decoding import ORIENTATION_TAG

MOST_BLOCKS = 50_000

# In RE2, \C is any byte. Some editors keep the orientation in XMP or in a PNG's text, perhaps compressed.
_TURNED_ELSEWHERE = r'\C*tiff:Orientation(="|>)[2-8]\C*'
_UNREADABLE_TEXT = r"(tEXt|zTXt|iTXt)(exif\x00|Raw profile type exif)\C*|(zTXtXML:|iTXtXML:com.adobe.xmp\x00\x01)\C*"


class Header(NamedTuple):
    pixel_count: tf.Tensor
    is_png: tf.Tensor
    has_alpha: tf.Tensor
    has_sixteen_bits: tf.Tensor
    orientation: tf.Tensor  # As in EXIF


def read_header(content: tf.Tensor) -> Header:
    is_png, is_jpeg = _starts(content, b"\x89PNG\r\n\x1a\n"), _starts(content, b"\xff\xd8\xff")
    require(is_png | is_jpeg, "expected a PNG or a JPEG file")
    return tf.cond(is_png, lambda: _png(content), lambda: _jpeg(content))


def require(condition: tf.Tensor, message: str) -> tf.Operation:
    """Fails the request, with that message."""
    return tf.debugging.Assert(condition, [f"image_bytes: {message}"])


def _png(content: tf.Tensor) -> Header:
    def chunk(at: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        length = _number(content, at, 4)
        return _part(content, at + 4, 4 + length), at + 12 + length

    chunks = _blocks(content, 8, chunk, last=b"IEND")
    width, height, depth, colour_type = (_number(content, *field) for field in [(16, 4), (20, 4), (24, 1), (25, 1)])
    keyed = tf.reduce_any(_starts(chunks, b"tRNS"))
    require(~keyed | (colour_type == 3) | (depth == 8), "expected 8 bits in a PNG that has a transparent colour")
    require(~tf.reduce_any(_starts(chunks, b"acTL")), "expected one picture, received an animation")
    orientation = _orientation(chunks[~_starts(chunks, b"IDAT")], b"eXIf")
    return Header(width * height, tf.constant(True), keyed | (colour_type >= 4), depth == 16, orientation)


def _jpeg(content: tf.Tensor) -> Header:
    def segment(at: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        marker, length = _number(content, at, 2), _number(content, at + 2, 2)
        require((marker >= 0xFFC0) & (marker < 0xFFFF) & (length >= 2), "this JPEG's header is damaged or padded")
        return _part(content, at, 2) + _part(content, at + 4, length - 2), at + 2 + length

    height, width, channels = tf.unstack(tf.io.extract_jpeg_shape(content, tf.int64))
    require(channels <= 3, "expected a grey or RGB JPEG, received CMYK")
    segments = _blocks(content, 2, segment, last=b"\xff\xda")
    no = tf.constant(False)
    return Header(width * height, no, no, no, _orientation(segments, b"\xff\xe1Exif\0\0"))


def _blocks(content: tf.Tensor, start: int, read: Callable[[tf.Tensor], Any], last: bytes) -> tf.Tensor:
    """Each block's tag and body, up to the tag `last`. `read` gives the one at a position, and the next position."""

    def step(done: tf.Tensor, at: tf.Tensor, blocks: tf.TensorArray) -> tuple[Any, ...]:
        block, following = read(at)
        return _starts(block, last), following, blocks.write(blocks.size(), block)

    state = (False, tf.constant(start, tf.int64), tf.TensorArray(tf.string, 0, dynamic_size=True, element_shape=()))
    done, _, blocks = tf.while_loop(lambda done, *_: ~done, step, state, maximum_iterations=MOST_BLOCKS)
    require(done, f"expected at most {MOST_BLOCKS:,} blocks in a file")
    return blocks.stack()


def _orientation(blocks: tf.Tensor, exif_prefix: bytes) -> tf.Tensor:
    exifs = blocks[_starts(blocks, exif_prefix)]
    require(tf.size(exifs) <= 1, "expected at most one EXIF block")
    tagged = tf.cond(
        tf.size(exifs) == 1,
        lambda: _exif_orientation(_part(exifs[0], len(exif_prefix), -1)),
        lambda: tf.zeros([0], tf.int64),
    )
    elsewhere = tf.strings.regex_full_match(blocks, f"{_TURNED_ELSEWHERE}|{_UNREADABLE_TEXT}")
    require((tf.size(tagged) > 0) | ~tf.reduce_any(elsewhere), "its orientation may be outside EXIF; save it upright")
    return tf.concat([[1], tagged], axis=0)[-1]


def _exif_orientation(exif: tf.Tensor) -> tf.Tensor:
    """The values of the orientation tags, usually one or none, in the first directory of a TIFF structure."""
    little = _starts(exif, b"II*\0")
    require(little | _starts(exif, b"MM\0*"), "its EXIF block is damaged")
    directory = _number(exif, 4, 4, little)
    entries = directory + 2 + 12 * tf.range(_number(exif, directory, 2, little))
    entries = entries[_number(exif, entries, 2, little) == ORIENTATION_TAG]
    kind, count = _number(exif, entries + 2, 2, little), _number(exif, entries + 4, 4, little)
    short, long = kind == 3, kind == 4
    require(tf.reduce_all((short | long) & (count == 1)), "its EXIF orientation is not a whole number")
    return tf.where(short, _number(exif, entries + 8, 2, little), _number(exif, entries + 8, 4, little))


def _number(content: tf.Tensor, at: Any, size: int, little_endian: Any = False) -> tf.Tensor:
    """The unsigned integer of `size` bytes at a position, or at each of several."""
    at = tf.cast(at, tf.int64)
    within = tf.reduce_all(at + size <= tf.cast(tf.strings.length(content), tf.int64))
    with tf.control_dependencies([require(within, "the file is cut short or damaged")]):
        digits = tf.io.decode_raw(_part(content, at, tf.ones_like(at) * size), tf.uint8, fixed_length=size)
    weights = tf.constant([256**place for place in range(size)], tf.int64)
    return tf.reduce_sum(tf.cast(digits, tf.int64) * tf.where(little_endian, weights, weights[::-1]), axis=-1)


def _part(content: tf.Tensor, at: Any, length: Any) -> tf.Tensor:
    return tf.strings.substr(content, tf.cast(at, tf.int64), tf.cast(length, tf.int64))


def _starts(content: tf.Tensor, prefix: bytes) -> tf.Tensor:
    return tf.strings.substr(content, 0, len(prefix)) == prefix
