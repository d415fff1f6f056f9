"""From settings to a model with its initial weights."""

import contextlib
import dataclasses
import functools
import logging
import math
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from vdb_tf import tasks
from vdb_tf.data import Dataset, Split, storage
from vdb_tf.errors import InputError
from vdb_tf.evaluation.batching import over_batches
from vdb_tf.model import load_model, networks, posteriors
from vdb_tf.model.bottleneck import Bottleneck
from vdb_tf.model.ensemble import Members
from vdb_tf.model.objectives import Objective
from vdb_tf.model.pretrained import Pretrained
from vdb_tf.model.priors import Prior
from vdb_tf.model.saving import copy_of
from vdb_tf.model.table_encoding import TableEncoding
from vdb_tf.runs.declaring import CUSTOM, HUB, NETWORKS, is_pretrained
from vdb_tf.runs.settings import Settings
from vdb_tf.training import custom, folds

# The settings that the models take as they are
_ARGUMENTS = (
    "objective beta num_samples latent_dim schedule encoder_steps eval_samples seed "
    "prior posterior decoder target_rate_bits initial_stddev"
)

log = logging.getLogger(__name__)


class Blueprint:
    """A run's model, ready to be built. `settings` names the user's own parts, if any, by their content.

    With a frozen backbone, what is trained is a model of its features. `whole` puts the two together.
    """

    def __init__(
        self,
        settings: Settings,
        backbone: keras.Layer | None = None,
        objective: Objective | None = None,
        prior: Prior | None = None,
        decoder: keras.Layer | None = None,
    ) -> None:
        self.task, self._objective, self._layers = tasks.TASKS[settings.task], objective, {}
        for name, part in {"network": backbone, "prior": prior, "decoder": decoder, "objective": objective}.items():
            named = getattr(settings, name)
            if part is None and named.startswith(CUSTOM):
                raise InputError(f"{name}: {named} was the user's own, and has to be given again")
            if name != "objective" and (part is not None or named.endswith(".keras")):
                self._layers[name] = load_model(named, compile=False) if part is None else part
        if "network" in self._layers and not self.task.takes_backbone:
            raise InputError("backbone: expected none, since the autoencoder has its own; received one")
        names = {name: custom.layer_name(layer) for name, layer in self._layers.items()}
        self._pretrained = (
            Pretrained(settings.network) if backbone is None and is_pretrained(settings.network) else None
        )
        if self._pretrained and not settings.network.startswith(HUB):
            names["network"] = custom.layer_name(self._pretrained.backbone())
        settings = settings.with_values(names)
        if settings.freeze_backbone and settings.network in NETWORKS:
            raise InputError(f"freeze_backbone: expected a network with trained weights, received {settings.network}")
        if objective is not None:
            beta = (
                1e-3 if settings.has_ensemble or settings.given.get("beta") == "auto" else settings.beta
            )  # It may be open.
            name = custom.objective_name(objective, beta, settings.num_samples, settings.latent_dim)
            settings = settings.with_values({"objective": name})
        self.settings = settings
        self.as_trained = functools.lru_cache(1)(self._as_trained)
        self._frozen = functools.lru_cache(1)(self._new_frozen)

    def build(self, dataset: Dataset, precision: str, front: keras.Layer | None = None) -> Bottleneck:
        """Seeds Keras, and so also Python's and numpy's global generators: its initialisers draw from them.

        `dataset` is what `as_trained` gives. A `front` goes before the backbone.
        """
        with self._making(precision):
            backbone = self._new_backbone(dataset, precision)
            if front is not None:
                inputs = keras.Input(front.input_shape[1:])
                backbone = keras.Model(inputs, backbone(front(inputs, training=False)))  # type: ignore[misc]
            model = self.task.new_model(backbone, dataset, self._arguments(dataset))
            model.build(front.input_shape if front else (None, *dataset.input_shape))
        if self.settings.has_ensemble:
            folds.prepare(model, dataset.train, own_decoder="decoder" in self._layers)
        if dataset.train.images.dtype == "uint8" and len(dataset.input_shape) > 1:
            model.contract.expect_bytes()
        return model

    def whole(self, trained: Bottleneck, dataset: Dataset) -> Bottleneck:
        """The model that takes the data's own examples."""
        if not self.settings.freeze_backbone:
            return trained
        front = self._frozen(dataset)
        model = self.build(self.as_trained(dataset), "float32", front)
        frozen = set(map(id, front.weights))
        for ours, theirs in zip((w for w in model.weights if id(w) not in frozen), trained.weights, strict=True):
            ours.assign(theirs)
        if len(dataset.input_shape) > 1:
            model.contract.expect_bytes()
        return model

    def _as_trained(self, dataset: Dataset) -> Dataset:
        """The data itself or, with a frozen backbone, its features."""
        if not self.settings.freeze_backbone:
            return dataset
        log.info("Computing the features of %s examples, once.", f"{sum(map(len, dataset.splits.values())):,}")
        front = self._frozen(dataset)
        compiled = tf.function(lambda x: front(tf.cast(x, tf.float32)), reduce_retracing=True, autograph=False)

        def features(split: Split) -> Split:
            chunks = (over_batches(lambda x, rows: compiled(x), each, 32) for each in storage.chunks_of(split.images))
            vectors = storage.gather(chunks, (len(split), front.output_shape[1]), np.float32)
            return _Features(vectors, split.labels, split.groups, split)

        splits: dict[str, Any] = {name: features(split) for name, split in dataset.splits.items()}
        return dataclasses.replace(dataset, **splits, columns=())

    def _new_frozen(self, dataset: Dataset) -> keras.Model:
        with self._making("float32"):
            inputs = keras.Input(dataset.input_shape)
            front = keras.Model(inputs, self._named_backbone(dataset, "float32")(inputs), name="frozen")
        if len(front.output_shape) != 2:
            raise InputError(
                f"backbone: expected feature vectors, received {front.output_shape}; end it with pooling or Flatten"
            )
        front.trainable = False
        return front

    @contextlib.contextmanager
    def _making(self, precision: str) -> Iterator[None]:
        keras.utils.set_random_seed(self.settings.seed)
        callers_policy = keras.config.dtype_policy()
        keras.config.set_dtype_policy(precision)
        try:
            yield
        finally:
            keras.config.set_dtype_policy(callers_policy)

    def _arguments(self, dataset: Dataset) -> dict[str, Any]:
        settings = self.settings
        arguments = {name: getattr(settings, name) for name in _ARGUMENTS.split()}
        arguments |= {name: copy_of(layer, "float32") for name, layer in self._layers.items() if name != "network"}
        if settings.beta_warmup:
            steps = settings.beta_warmup * math.ceil(len(dataset.train) / settings.batch_size)
            arguments["beta"] = keras.optimizers.schedules.PolynomialDecay(0.0, steps, settings.beta)
        return arguments | {"objective": self._objective or settings.objective}

    def _new_backbone(self, dataset: Dataset, precision: str) -> keras.Layer | None:
        if not self.settings.has_ensemble:
            return self._named_backbone(dataset, precision) if self.task.takes_backbone else None
        if len(dataset.input_shape) != 1:
            raise InputError(
                f"network: ensemble expects a table or vectors, received inputs of shape {dataset.input_shape}"
            )
        encoding = TableEncoding.fitted(dataset.train.images, dataset.columns, with_ramps=True)
        features = posteriors.POSTERIORS[self.settings.posterior](self.settings.latent_dim).size
        examples, raw = len(dataset.train), keras.Input(dataset.input_shape, dtype="float32")
        members = Members(encoding, features, folds.fold_counts(examples)[1], examples)
        return keras.Model(raw, members(raw), name="ensemble")

    def _named_backbone(self, dataset: Dataset, precision: str) -> keras.Layer:
        if not dataset.columns:
            return self._network(dataset.input_shape, precision)
        encoding, raw = TableEncoding.fitted(dataset.train.images, dataset.columns), keras.Input(dataset.input_shape)
        return keras.Model(raw, self._network((encoding.plain_width,), precision)(encoding(raw)))

    def _network(self, input_shape: tuple[int, ...], precision: str) -> keras.Layer:
        if "network" in self._layers:
            return custom.adapted_to(input_shape, copy_of(self._layers["network"], precision))
        return (self._pretrained.backbone if self._pretrained else networks.NETWORKS[self.settings.network])(
            input_shape
        )


@dataclasses.dataclass(frozen=True, eq=False)
class _Features(Split):
    """They keep the hashes of their examples, so that no rounding on another machine changes their order or folds."""

    examples: Split = None  # type: ignore[assignment]

    @property
    def digests(self) -> np.ndarray:
        return self.examples.digests
