"""Batches from arrays, in a new order every epoch. Keras 3's own `fit` repeats one order."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from vdb_tf.errors import InputError
from vdb_tf.model import noise


def are_arrays(inputs: Any) -> bool:
    return all(hasattr(leaf, "__array__") for leaf in keras.tree.flatten(inputs))


def as_columns(*columns: Any) -> tuple[np.ndarray, ...]:
    """(x,), (x, y) or (x, y, sample_weight) as arrays of one length, without the ones that are None."""
    arrays = tuple(np.asarray(column) for column in columns if column is not None)
    if len({len(array) for array in arrays}) > 1:
        raise InputError(f"x, y and sample_weight: expected one length, received {[len(a) for a in arrays]}")
    return arrays


def hold_out(columns: tuple[np.ndarray, ...], fraction: float) -> tuple[tuple[np.ndarray, ...], ...]:
    """Keras's `validation_split`: the training columns, and the last `fraction` of the rows."""
    count = len(columns[0])
    kept = int(count * (1 - fraction))
    if not 0 < kept < count:
        raise InputError(
            f"validation_split: expected to leave some of {count} examples on each side, received {fraction}"
        )
    return tuple(column[:kept] for column in columns), tuple(column[kept:] for column in columns)


def reshuffled(columns: tuple[np.ndarray, ...], batch_size: int, seed: int, step: keras.Variable) -> tf.data.Dataset:
    """Each pass takes its order from the saved step count, so training after a reload goes on unchanged."""
    count = len(columns[0])
    with tf.device("CPU"):
        tensors = tuple(tf.convert_to_tensor(column) for column in columns)
    return (
        tf.data.Dataset.from_tensors(0)
        .flat_map(lambda _: tf.data.Dataset.from_tensor_slices(noise.permutation(seed, count, step)))
        .apply(tf.data.experimental.assert_cardinality(count))
        .batch(batch_size)
        .map(lambda rows: tuple(tf.gather(tensor, rows) for tensor in tensors))
        .prefetch(2)
    )
