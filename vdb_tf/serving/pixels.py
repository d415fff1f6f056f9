"""PNG or JPEG bytes to a model's input, inside the graph: the steps of `data/pixels.py`, with equal results."""

import tensorflow as tf

from vdb_tf.data.image_files import MOST_PIXELS, TURNS
from vdb_tf.data.pixels import GREY_PER_MILLE, Shape
from vdb_tf.serving.headers import read_header, require


def decode_all(contents: tf.Tensor, shape: Shape) -> tf.Tensor:
    """A vector of files to uint8 images, [N, *shape]."""
    spec = tf.TensorSpec(shape, tf.uint8)
    return tf.map_fn(lambda content: _decode(content, shape), contents, fn_output_signature=spec, parallel_iterations=1)


def _decode(content: tf.Tensor, shape: Shape) -> tf.Tensor:
    header = read_header(content)
    small_enough = require(header.pixel_count <= MOST_PIXELS, f"expected at most {MOST_PIXELS:,} pixels")
    with tf.control_dependencies([small_enough]):
        content = tf.identity(content)
    image = tf.cond(
        header.has_alpha,
        lambda: _on_white(tf.io.decode_png(content, channels=4)),
        # This reads PNG too. The default method is quicker, but differs from Pillow's.
        lambda: tf.io.decode_jpeg(content, channels=3, dct_method="INTEGER_ACCURATE"),
    )
    return _fit(_upright(image, header.orientation), shape)


def _on_white(rgba: tf.Tensor) -> tf.Tensor:
    colour, alpha = tf.split(tf.cast(rgba, tf.int32), [3, 1], axis=-1)
    return tf.cast((colour * alpha + 255 * (255 - alpha) + 127) // 255, tf.uint8)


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
