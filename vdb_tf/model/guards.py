"""Checks on tensors that give one message whether they run eagerly or inside a graph."""

import contextlib
import re
from collections.abc import Collection, Iterator
from typing import Any

import tensorflow as tf

from vdb_tf.errors import InputError

_MARK = "Refused: "


def require(condition: tf.Tensor, message: str, value: tf.Tensor) -> tf.Tensor:
    """`value`, once the condition has been seen to hold. XLA drops the check, so its callers check beforehand."""
    if tf.executing_eagerly():
        if not condition:
            raise InputError(message)
        return value
    with tf.control_dependencies([tf.debugging.Assert(condition, [_MARK + message])]):
        return tf.identity(value)


@contextlib.contextmanager
def plain_errors() -> Iterator[None]:
    """Turns a check that fails inside a graph into the `InputError` that it is outside one."""
    try:
        yield
    except tf.errors.InvalidArgumentError as error:
        if found := re.search(rf"assertion failed: \[{_MARK}(.*)\]", error.message):
            raise InputError(found[1]) from None
        raise


def class_indices(y: Any, num_classes: int) -> tf.Tensor:
    """Class indices, [N] or [N, 1], or one-hot rows, [N, classes], as int32 [N]."""
    y = None if y is None else tf.convert_to_tensor(y)
    if y is None or y.dtype == tf.string or y.shape[1:] not in ((), (1,), (num_classes,)):
        raise InputError(
            f"labels: expected class indices of shape (batch,) or one-hot rows of shape (batch, {num_classes}), "
            f"received {y if y is None else f'{y.dtype.name} of shape {y.shape}'}"
        )
    y = tf.cast(y, tf.float64)
    if y.shape[1:] == (num_classes,):
        indices = tf.argmax(y, axis=1, output_type=tf.int32)
        valid = tf.reduce_all(y == tf.one_hot(indices, num_classes, dtype=y.dtype))
        return require(valid, "labels: expected one-hot rows, with a single 1 among zeros; received others", indices)
    valid = tf.reduce_all(y == tf.clip_by_value(tf.round(y), 0, num_classes - 1))
    message = f"labels: expected class indices from 0 to {num_classes - 1}, as whole numbers; received others"
    return require(valid, message, tf.reshape(tf.cast(y, tf.int32), [-1]))


def set_once(owner: object, name: str, fixed: Collection[str]) -> None:
    """Refuses a change that a compiled step or a saved file would never see."""
    if name in fixed and hasattr(owner, name):
        raise AttributeError(f"{name} can't be changed once a {type(owner).__name__} is made; pass it as an argument")
