"""All randomness after initialisation, as pure functions of a seed and a position.

Nothing here has state, so a resumed run continues with the numbers that an unbroken one would have drawn.
"""

import enum
import math

import keras
import tensorflow as tf

type Integer = int | tf.Tensor


class Use(enum.IntEnum):
    """Keeps apart the numbers that one seed gives for different purposes."""

    TRAINING = 0
    SCORING = 1
    PREDICTING = 2
    SHUFFLING = 3
    AUGMENTING = 4


USES_IN_A_BLOCK = 5  # Stored runs rest on this number. Further uses go in further blocks of tables.


def step_counter(owner: keras.Layer) -> keras.Variable:
    """A saved count of training steps, which says where in the noise training has got to."""
    return owner.add_weight((), "zeros", "int64", trainable=False, aggregation="only_first_replica", name="step")


def bits(seed: int, use: Use, rows: Integer, width: int, *, step: Integer = 0, first_row: Integer = 0) -> tf.Tensor:
    """Rows `first_row` onwards of an endless table of random int32 values: [rows, width].

    A row is the same however the table is cut into batches. Philox gives four values for each state of its
    128-bit counter, so the lower half of the counter addresses the row, and the upper half the table.
    """
    blocks = math.ceil(width / 4)
    counter = [tf.cast(first_row, tf.int64) * blocks, _table(use, step)]
    values = tf.raw_ops.StatelessRandomUniformFullIntV2(
        shape=[rows, 4 * blocks],
        key=tf.constant([seed], tf.uint64),
        counter=tf.bitcast(tf.stack(counter), tf.uint64),
        alg=tf.random.Algorithm.PHILOX.value,
        dtype=tf.int32,
    )
    return values if width == 4 * blocks else values[:, :width]


def normal(
    seed: int, use: Use, rows: Integer, shape: tuple[int, int], *, step: Integer = 0, first_row: Integer = 0
) -> tf.Tensor:
    """As `bits`, but standard normal: [rows, *shape].

    This is the Box-Muller transform on whole vectors, which a CPU does in half the time of `stateless_normal`.
    """
    size = math.prod(shape)
    values = bits(seed, use, rows, size + size % 2, step=step, first_row=first_row)
    first, second = tf.split(tf.cast(values, tf.float32), 2, axis=1)
    radius = tf.sqrt(-2.0 * tf.math.log((tf.abs(first) + 0.5) * 2.0**-31))
    angle = second * (math.pi * 2.0**-31)
    pairs = tf.concat([radius * tf.cos(angle), radius * tf.sin(angle)], axis=1)
    return tf.reshape(pairs[:, :size] if size % 2 else pairs, [rows, *shape])


def permutation(seed: int, count: int, step: Integer) -> tf.Tensor:
    """The order of `count` examples in the epoch that starts at `step`."""
    key = tf.stack([tf.constant(seed, tf.int64), _table(Use.SHUFFLING, step)])
    return tf.random.experimental.stateless_shuffle(tf.range(count), key)


def _table(use: Use, step: Integer) -> tf.Tensor:
    block, place = divmod(use, USES_IN_A_BLOCK)
    return tf.cast(step, tf.int64) * USES_IN_A_BLOCK + (place + (block << 56))
