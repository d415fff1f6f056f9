"""What Keras's `fit` lacks: a new order of arrays in every epoch, and checks that XLA can't drop."""

import inspect
import itertools
import operator
from collections.abc import Callable, Iterable
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import tree

from vdb_tf.errors import InputError
from vdb_tf.model import guards, noise

CHECKED_AT_ONCE = 4096

Columns = tuple[Any, ...]  # Each is an array, but x may be a tuple or a dictionary of them.


def fit_arguments(model: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
    """The arguments of `fit` by name, with arrays checked and turned into batches that are shuffled anew."""
    given = inspect.signature(keras.Model.fit).bind(model, *args, **kwargs).arguments
    del given["self"]
    if not are_arrays(given.get("x")):
        return given
    if given.get("y") is None and given.get("sample_weight") is not None:  # Or the weights would be taken for y.
        given["y"] = given["x"]
    columns = as_columns(given["x"], given.get("y"), given.get("sample_weight"))
    for start in range(0, len(tree.flatten(columns)[0]), CHECKED_AT_ONCE):
        with model.distribute_strategy.scope():  # The first batch builds the model.
            model.as_batch(tree.map_structure(operator.itemgetter(slice(start, start + CHECKED_AT_ONCE)), columns))
    if not given.get("shuffle", True):
        return given
    if (fraction := given.pop("validation_split", 0)) and given.get("validation_data") is None:
        columns, given["validation_data"] = hold_out(columns, fraction)
    batch_size = given.get("batch_size")
    return given | {
        "x": reshuffled(columns, batch_size or 32, model.seed, model.step),
        **dict.fromkeys(("y", "sample_weight", "batch_size")),
        "shuffle": False,
        "validation_batch_size": given.get("validation_batch_size") or batch_size,
    }


def guarded(function: Callable[[Any], Any], check: Callable[[Any], object] | None) -> Callable[[Any], Any]:
    """One of Keras's compiled functions, with plain errors. Each batch first goes through `check`, if there is one."""

    def checked(batch: Any) -> Any:
        check(batch)  # type: ignore[misc]
        return batch

    def run(batches: Iterable[Any]) -> Any:
        with guards.plain_errors():
            if check is None:
                return function(batches)
            passed = map(checked, batches)
            # Keras ends an epoch on the StopIteration that `next` raises.
            return function(list(passed) if isinstance(batches, list) else itertools.chain([next(passed)], passed))

    return run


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
