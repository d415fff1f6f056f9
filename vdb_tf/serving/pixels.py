"""PNG or JPEG bytes to a model's input, inside the graph: the steps of `data/`, with equal results."""

import tensorflow as tf

from vdb_tf.data.decoding import FULL_SIZE_PIXELS, MOST_PIXELS, REDUCTION, TURNS
from vdb_tf.data.pixels import GREY_PER_MILLE, Shape
from vdb_tf.data.reading import BLANK, Reading, is_lost
from vdb_tf.serving.headers import Header, read_header, require


def decode_all(contents: tf.Tensor, shape: Shape, reading: Reading | None = None) -> tf.Tensor:
    """A vector of files to uint8 images, [N, *shape]. `reading` is that of the model's training data."""

    def decode(content: tf.Tensor) -> tf.Tensor:
        header = read_header(content)
        decoders = (lambda: _png(content, header, reading or Reading()), lambda: _jpeg(content, header))
        return _fit(_upright(tf.cond(header.is_png, *decoders), header.orientation), shape)

    return tf.map_fn(decode, contents, fn_output_signature=tf.TensorSpec(shape, tf.uint8), parallel_iterations=1)


def _jpeg(content: tf.Tensor, header: Header) -> tf.Tensor:
    def at(ratio: int) -> tf.Tensor:  # The default method is quicker, but differs from Pillow's.
        return tf.io.decode_jpeg(content, channels=3, ratio=ratio, dct_method="INTEGER_ACCURATE")

    content = _provided(header.pixel_count <= MOST_PIXELS, f"expected at most {MOST_PIXELS:,} pixels", content)
    return tf.cond(header.pixel_count > FULL_SIZE_PIXELS, lambda: at(REDUCTION), lambda: at(1))


def _png(content: tf.Tensor, header: Header, reading: Reading) -> tf.Tensor:
    too_large = f"expected at most {FULL_SIZE_PIXELS:,} pixels in a PNG"
    content = _provided(header.pixel_count <= FULL_SIZE_PIXELS, too_large, content)
    rgba = tf.cond(
        header.has_sixteen_bits,
        lambda: _eight_bits(tf.io.decode_png(content, channels=4, dtype=tf.uint16), reading),
        lambda: tf.io.decode_png(content, channels=4),
    )
    return tf.cond(header.has_alpha, lambda: _opaque(rgba, reading), lambda: rgba[..., :3])


def _eight_bits(rgba: tf.Tensor, reading: Reading) -> tf.Tensor:
    colour, alpha = tf.split(tf.cast(rgba, tf.int32), [3, 1], axis=-1)
    peak = tf.reduce_max(colour)
    fits = (peak < 2**reading.bits) & ((peak >= reading.faintest) | (peak == 0))
    colour = _provided(fits, reading.expected_peak, colour)
    return tf.cast(tf.concat([colour // 2 ** (reading.bits - 8), alpha // 256], axis=-1), tf.uint8)


def _opaque(rgba: tf.Tensor, reading: Reading) -> tf.Tensor:
    colour, alpha = tf.split(tf.cast(rgba, tf.int32), [3, 1], axis=-1)

    def on(ground: int) -> tf.Tensor:
        return (colour * alpha + ground * (255 - alpha) + 127) // 255

    def contrast(image: tf.Tensor) -> tf.Tensor:
        return tf.reduce_max(tf.reduce_max(image, axis=(0, 1)) - tf.reduce_min(image, axis=(0, 1)))

    image = on(reading.ground)
    blank = is_lost(contrast(image), tf.maximum(contrast(on(0)), contrast(on(255))), BLANK)
    return _provided(~blank, reading.expected_drawing, tf.cast(image, tf.uint8))


def _provided(condition: tf.Tensor, message: str, value: tf.Tensor) -> tf.Tensor:
    with tf.control_dependencies([require(condition, message)]):
        return tf.identity(value)


def _upright(image: tf.Tensor, orientation: tf.Tensor) -> tf.Tensor:
    turns = tf.cast([TURNS.get(value, TURNS[1]) for value in range(10)], tf.bool)
    turn = turns[tf.minimum(orientation, 9)]
    swapped = tf.transpose(image, tf.where(turn[0], [1, 0, 2], [0, 1, 2]))
    return tf.reverse(swapped, tf.range(2)[turn[1:]])


def _fit(image: tf.Tensor, shape: Shape) -> tf.Tensor:
    height, width, channels = shape
    area = tf.reduce_prod(tf.shape(image, tf.int64)[:2])
    bands = tf.transpose(_area_sums(tf.cast(image, tf.int64), height), [1, 0, 2])
    image = (tf.transpose(_area_sums(bands, width), [1, 0, 2]) + area // 2) // area
    if channels == 1:
        image = (tf.reduce_sum(image * GREY_PER_MILLE, axis=-1, keepdims=True) + 500) // 1000
    return tf.ensure_shape(tf.cast(image, tf.uint8), shape)


def _area_sums(values: tf.Tensor, size: int) -> tf.Tensor:
    rows = tf.shape(values, tf.int64)[0]
    edges = tf.range(size + 1, dtype=tf.int64) * rows
    band_of_row = tf.searchsorted(edges[1:] // size, tf.range(rows), side="right")
    whole = tf.math.unsorted_segment_sum(values, band_of_row, size)
    cut = tf.gather(values, tf.minimum(edges // size, rows - 1)) * (edges % size)[:, None, None]
    return size * whole + cut[1:] - cut[:-1]
