"""The fast path: the model's own `train_step`, many times in each call, on data that stays on the device."""

import functools
import math
from collections.abc import Callable, Iterator

import numpy as np
import tensorflow as tf

from vdb_tf.data import Split
from vdb_tf.errors import InputError
from vdb_tf.evaluation.batching import over_batches
from vdb_tf.model import noise
from vdb_tf.model.bottleneck import Bottleneck
from vdb_tf.model.guards import plain_errors
from vdb_tf.runs.settings import Settings
from vdb_tf.training import devices
from vdb_tf.training.augmentation import augment
from vdb_tf.training.averaging import PolyakAverage
from vdb_tf.training.feed import Feed
from vdb_tf.training.recipes import RECIPES

STEPS_PER_CALL = 10  # The Polyak average moves once in each call.


class Trainer:
    """Compiles a built model with its recipe's optimiser, and trains it an epoch at a time."""

    def __init__(self, model: Bottleneck, examples: Split, settings: Settings, *, xla: bool | None = None) -> None:
        self.model = model
        self.steps_per_epoch = math.ceil(len(examples) / settings.batch_size)
        self._settings = settings
        self._recipe = RECIPES[settings.recipe]
        self._strategy = model.distribute_strategy
        self._replicas = self._strategy.num_replicas_in_sync
        if settings.batch_size < self._replicas:
            raise InputError(
                f"batch_size: expected an example for each of {self._replicas} devices, received {settings.batch_size}"
            )
        self.xla = devices.uses_xla(model) if xla is None else xla
        if self.xla:  # It drops the checks inside the step.
            over_batches(lambda x, rows: model.as_batch((x, examples.labels[rows])).y[:0], examples.images, 4096)
        self._order = examples.canonical_order
        self._feed = Feed(examples, self.xla)
        self.graph_for = functools.cache(self._trace)
        with self._strategy.scope():
            optimizer = self._recipe.optimizer(settings, model.step, self.steps_per_epoch)
            model.compile(optimizer, metrics=[], jit_compile=False)
        self.average = PolyakAverage(model, self._recipe.polyak_decay)

    def epoch(self, on_step: Callable[[int], object] = lambda step: None) -> float:
        """Makes one pass over the data, reporting the step count now and then. Returns the mean loss in nats."""
        self.model.reset_metrics()
        step = int(self.model.step.numpy())
        for images, labels, rows in self._feed.calls(list(self._plan())):
            with plain_errors():
                self.graph_for(rows.shape[1])(images, labels, rows)
            on_step(step := step + len(rows))
        return float(self.model.get_metrics_result()["loss"])

    def _plan(self) -> Iterator[np.ndarray]:
        """The next epoch's examples, as a matrix [steps, batch] of row numbers for each call."""
        size = self._settings.batch_size
        order = self._order[noise.permutation(self._settings.seed, len(self._order), self.model.step)]
        whole, rest = np.split(order, [len(order) // size * size])
        for start in range(0, len(whole), size * STEPS_PER_CALL):
            yield whole[start : start + size * STEPS_PER_CALL].reshape(-1, size)
        if len(rest):  # Batch normalisation needs an example on every device, even if some are seen twice.
            yield order[None, -max(len(rest), self._replicas) :]

    def _trace(self, batch_size: int) -> Callable[..., None]:
        specs = [*self._feed.specs[:2], tf.TensorSpec([None, batch_size], tf.int64)]
        return tf.function(self._steps, input_signature=specs, jit_compile=self.xla, autograph=False)

    def _steps(self, images: tf.Tensor, labels: tf.Tensor, rows: tf.Tensor) -> None:
        def step(index: tf.Tensor) -> list[tf.Tensor]:
            self._strategy.run(self._step, args=(tf.gather(images, rows[index]), tf.gather(labels, rows[index])))
            return [index + 1]

        count = tf.shape(rows)[0]
        tf.while_loop(lambda index: index < count, step, [0], parallel_iterations=1)
        self.average.update(count, self.model.step)

    def _step(self, x: tf.Tensor, y: tf.Tensor) -> None:
        if self._replicas > 1:
            own = tf.distribute.get_replica_context().replica_id_in_sync_group
            x, y = x[own :: self._replicas], y[own :: self._replicas]
        if self._settings.augment != "none":
            mirror = self._settings.augment == "mirror"
            x = augment(x, self._settings.seed, self.model.step, mirror, self._recipe.shift_part)
        self.model.train_step((x, y))
