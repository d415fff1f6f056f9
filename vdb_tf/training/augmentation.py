"""Random crops and flips, inside the training graph."""

import tensorflow as tf

from vdb_tf.model import noise, replicas


def augment(images: tf.Tensor, seed: int, step: noise.Integer, mirror: bool = True, part: int = 8) -> tf.Tensor:
    """Shifts each image by up to its size over `part`, repeating its edge, and may mirror half of the colour ones.

    Grey images are never mirrored, since they are so often writing. Feature vectors are left as they are.
    """
    if images.shape.rank == 2:
        return images
    _, height, width, channels = images.shape
    draws = noise.bits(seed, noise.Use.AUGMENTING, tf.shape(images)[0], 3, step=step, first_row=replicas.first_row())
    rows, columns = _shifted(height, part, draws[:, 0]), _shifted(width, part, draws[:, 1])
    if mirror and channels == 3:
        columns = tf.where(draws[:, 2:] < 0, columns[:, ::-1], columns)
    return tf.gather(tf.gather(images, rows, axis=1, batch_dims=1), columns, axis=2, batch_dims=1)


def _shifted(size: int, part: int, draws: tf.Tensor) -> tf.Tensor:
    """For each image, the source of each of its rows or columns: [N, size]."""
    reach = size // part
    return tf.clip_by_value(tf.range(size) + (draws % (2 * reach + 1) - reach)[:, None], 0, size - 1)
