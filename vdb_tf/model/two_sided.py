"""What Keras's `compile` and `fit` need changed for a model whose two halves may be updated apart."""

from typing import Any

import keras

from vdb_tf import checks
from vdb_tf.errors import InputError
from vdb_tf.model import optimizers, shuffling


class TwoSidedModel(keras.Model):
    """An encoder and a decoder, their optimisers, and a saved count of the steps taken."""

    encoder: keras.Layer
    decoder: keras.Layer

    def __init__(self, schedule: str, seed: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.schedule = checks.choice("schedule", schedule, checks.SCHEDULES)
        self.seed = checks.seed(seed)
        self.step = self.add_weight(
            shape=(), initializer="zeros", dtype="int64", trainable=False, aggregation="only_first_replica", name="step"
        )

    def compile(self, optimizer: str | keras.Optimizer = "adam", *, loss: None = None, **kwargs: Any) -> None:
        """As Keras's `compile`, with no `loss`. On the sequential schedule, the decoder gets a second optimiser."""
        if loss is not None:
            raise InputError(f"loss: expected none, since the model's objective is its loss; received {loss!r}")
        if self.dtype_policy.name == "mixed_float16" and self.distribute_strategy.num_replicas_in_sync > 1:
            raise InputError(
                "mixed_float16 is unsafe on several devices, as Keras checks one for overflow; use mixed_bfloat16"
            )
        with self.distribute_strategy.scope():
            super().compile(optimizers.FusedAdam() if optimizer == "adam" else optimizer, **kwargs)
            if self.schedule == "sequential":
                self.decoder_optimizer = optimizers.follower(self.optimizer)
        if self.built:
            self._build_optimizers()

    @property
    def sides(self) -> list[tuple[keras.Optimizer, list[keras.Variable]]]:
        """Each optimiser of a compiled model, with the weights that it updates."""
        if self.schedule == "oneshot":
            return [(self.optimizer, self.trainable_weights)]
        return [
            (self.optimizer, self.encoder.trainable_weights),
            (self.decoder_optimizer, self.decoder.trainable_weights),
        ]

    def _build_optimizers(self) -> None:
        for optimizer, variables in self.sides if self.compiled else []:
            with self.distribute_strategy.scope():
                if not optimizer.built:
                    optimizer.build(variables)

    def fit(self, x: Any = None, y: Any = None, batch_size: int | None = None, *args: Any, **kwargs: Any) -> Any:
        """As Keras's `fit`, but arrays really are shuffled anew in every epoch."""
        if kwargs.get("shuffle", True) and shuffling.are_arrays(x):
            columns = shuffling.as_columns(x, y, kwargs.pop("sample_weight", None))
            if (fraction := kwargs.pop("validation_split", 0)) and kwargs.get("validation_data") is None:
                columns, kwargs["validation_data"] = shuffling.hold_out(columns, fraction)
            kwargs |= {"shuffle": False, "validation_batch_size": kwargs.get("validation_batch_size") or batch_size}
            x, y, batch_size = shuffling.reshuffled(columns, batch_size or 32, self.seed, self.step), None, None
        return super().fit(x, y, batch_size, *args, **kwargs)

    def compile_from_config(self, config: dict[str, Any]) -> None:
        self.compile(**keras.saving.deserialize_keras_object(config))
