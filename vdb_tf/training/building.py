"""From settings to a model with its initial weights."""

import math
from typing import Any

import keras

from vdb_tf import tasks
from vdb_tf.data import Dataset
from vdb_tf.errors import InputError
from vdb_tf.model import load_model, networks
from vdb_tf.model.bottleneck import Bottleneck
from vdb_tf.model.objectives import Objective
from vdb_tf.model.priors import Prior
from vdb_tf.model.saving import copy_of
from vdb_tf.model.table_encoding import TableEncoding
from vdb_tf.runs.declaring import CUSTOM
from vdb_tf.runs.settings import Settings
from vdb_tf.training import custom

# The settings that the models take as they are
_ARGUMENTS = (
    "objective beta num_samples latent_dim schedule encoder_steps eval_samples seed "
    "prior posterior decoder target_rate_bits initial_stddev"
)


class Blueprint:
    """A run's model, ready to be built. `settings` names the user's own parts, if any, by their content."""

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
        settings = settings.with_values({name: custom.layer_name(layer) for name, layer in self._layers.items()})
        if objective is not None:
            name = custom.objective_name(objective, settings.beta, settings.num_samples, settings.latent_dim)
            settings = settings.with_values({"objective": name})
        self.settings = settings

    def build(self, dataset: Dataset, precision: str) -> Bottleneck:
        """Seeds Keras, and so also Python's and numpy's global generators: its initialisers draw from them."""
        keras.utils.set_random_seed(self.settings.seed)
        callers_policy = keras.config.dtype_policy()
        keras.config.set_dtype_policy(precision)
        try:
            model = self.task.new_model(self._new_backbone(dataset, precision), dataset, self._arguments(dataset))
            model.build((None, *dataset.input_shape))
        finally:
            keras.config.set_dtype_policy(callers_policy)
        if dataset.train.images.dtype == "uint8" and len(dataset.input_shape) > 1:
            model.contract.expect_range(0, 255)
        return model

    def _arguments(self, dataset: Dataset) -> dict[str, Any]:
        settings = self.settings
        arguments = {name: getattr(settings, name) for name in _ARGUMENTS.split()}
        arguments |= {name: copy_of(layer, "float32") for name, layer in self._layers.items() if name != "network"}
        if settings.beta_warmup:
            steps = settings.beta_warmup * math.ceil(len(dataset.train) / settings.batch_size)
            arguments["beta"] = keras.optimizers.schedules.PolynomialDecay(0.0, steps, settings.beta)
        return arguments | {"objective": self._objective or settings.objective}

    def _new_backbone(self, dataset: Dataset, precision: str) -> keras.Layer | None:
        if not self.task.takes_backbone:
            return None
        if not dataset.columns:
            return self._new_network(dataset.input_shape, precision)
        encoding, raw = TableEncoding.fitted(dataset.train.images, dataset.columns), keras.Input(dataset.input_shape)
        return keras.Model(raw, self._new_network((encoding.plain_width,), precision)(encoding(raw)))

    def _new_network(self, input_shape: tuple[int, ...], precision: str) -> keras.Layer:
        if "network" in self._layers:
            return custom.adapted_to(input_shape, copy_of(self._layers["network"], precision))
        return networks.NETWORKS[self.settings.network](input_shape)
