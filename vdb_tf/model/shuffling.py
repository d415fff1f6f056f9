"""Batches from arrays, in a new order every epoch. Keras 3's own `fit` repeats one order."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import tree

from vdb_tf.errors import InputError
from vdb_tf.model import noise

Columns = tuple[Any, ...]  # Each is an array, but x may be a tuple or a dictionary of them.


def are_arrays(inputs: Any) -> bool:
    return all(hasattr(leaf, "__array__") for leaf in tree.flatten(inputs))


def as_columns(x: Any, *others: Any) -> Columns:
    """(x,), (x, y) or (x, y, sample_weight) as arrays of one length, without the ones that are None."""
    inputs = tree.map_structure(np.asarray, tree.lists_to_tuples(x))
    arrays = (inputs, *(np.asarray(column) for column in others if column is not None))
    if len(set(lengths := [len(array) for array in tree.flatten(arrays)])) > 1:
        raise InputError(f"x, y and sample_weight: expected one length, received {lengths}")
    return arrays


def hold_out(columns: Columns, fraction: float) -> tuple[Columns, Columns]:
    """Keras's `validation_split`: the training columns, and the last `fraction` of the rows."""
    count = len(tree.flatten(columns)[0])
    kept = int(count * (1 - fraction))
    if not 0 < kept < count:
        raise InputError(
            f"validation_split: expected to leave some of {count} examples on each side, received {fraction}"
        )
    return tree.map_structure(lambda a: a[:kept], columns), tree.map_structure(lambda a: a[kept:], columns)


def reshuffled(columns: Columns, batch_size: int, seed: int, step: keras.Variable) -> tf.data.Dataset:
    """Each pass takes its order from the saved step count, so training after a reload goes on unchanged."""
    count = len(tree.flatten(columns)[0])
    with tf.device("CPU"):
        tensors = tree.map_structure(tf.convert_to_tensor, columns)
    return (
        tf.data.Dataset.from_tensors(0)
        .flat_map(lambda _: tf.data.Dataset.from_tensor_slices(noise.permutation(seed, count, step)))
        .apply(tf.data.experimental.assert_cardinality(count))
        .batch(batch_size)
        .map(lambda rows: tree.map_structure(lambda tensor: tf.gather(tensor, rows), tensors))
        .prefetch(2)
    )
