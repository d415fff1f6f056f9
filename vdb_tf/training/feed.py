"""How examples reach the training graph: held on the device if they are few, and otherwise streamed."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
import tensorflow as tf

from vdb_tf.data import Split

RESIDENT_BYTES = 2**28  # Enough for CIFAR-10.

Call = tuple[tf.Tensor, tf.Tensor, tf.Tensor]  # Images, their labels, and a matrix [steps, batch] of rows in them


class Feed:
    """Only XLA can gather bytes on a GPU. Without it they stay on the host, or each step would copy them all back."""

    def __init__(self, examples: Split, xla: bool) -> None:
        self._examples = examples
        images = examples.images
        self.specs = (
            tf.TensorSpec((None, *images.shape[1:]), images.dtype),
            tf.TensorSpec((None, *examples.labels.shape[1:]), examples.labels.dtype),
            tf.TensorSpec([None, None], tf.int64),
        )
        self._plan: Iterable[np.ndarray] = ()
        self._stream = None
        if math.prod(images.shape) * images.dtype.itemsize <= RESIDENT_BYTES:
            with tf.device(None if xla else "CPU"):
                self._resident = tf.identity(np.asarray(images)), tf.identity(examples.labels)
        else:
            self._stream = tf.data.Dataset.from_generator(self._read, output_signature=self.specs).prefetch(1)

    def calls(self, plan: Iterable[np.ndarray]) -> Iterable[Call]:
        """For each matrix of example numbers in `plan`, tensors that hold those examples."""
        self._plan = plan
        return ((*self._resident, rows) for rows in plan) if self._stream is None else self._stream

    def _read(self) -> Iterator[tuple[np.ndarray, ...]]:
        for rows in self._plan:
            part = self._examples.take(rows.ravel())
            yield np.asarray(part.images), part.labels, np.arange(rows.size).reshape(rows.shape)
