"""From settings to a model with its initial weights."""

import dataclasses

import keras

from vdb_tf.data import Dataset
from vdb_tf.errors import InputError
from vdb_tf.model import Autoencoder, DeficiencyBottleneck, load_model, networks
from vdb_tf.model.bottleneck import PLAIN_SETTINGS
from vdb_tf.model.objectives import Objective
from vdb_tf.runs.settings import AUTOENCODER, CUSTOM, Settings
from vdb_tf.training import custom


class Blueprint:
    """A run's model, ready to be built. `settings` names the user's own parts, if any, by their content."""

    def __init__(
        self, settings: Settings, backbone: keras.Layer | None = None, objective: Objective | None = None
    ) -> None:
        if backbone is not None and settings.network == AUTOENCODER:
            raise InputError(f"backbone: expected none, since the autoencoder has its own; received {backbone.name}")
        if backbone is None and settings.network.endswith(".keras"):
            backbone = load_model(settings.network, compile=False)
        for name, part in (("network", backbone), ("objective", objective)):
            if part is None and getattr(settings, name).startswith(CUSTOM):
                raise InputError(f"{name}: {getattr(settings, name)} was the user's own, and has to be given again")
        if backbone is not None:
            settings = dataclasses.replace(settings, network=custom.backbone_name(backbone))
        if objective is not None:
            name = custom.objective_name(objective, settings.beta, settings.num_samples, settings.latent_dim)
            settings = dataclasses.replace(settings, objective=name)
        self.settings, self._backbone, self._objective = settings, backbone, objective or settings.objective

    def build(self, dataset: Dataset, precision: str) -> DeficiencyBottleneck | Autoencoder:
        """Seeds Keras, and so also Python's and numpy's global generators: its initialisers draw from them."""
        keras.utils.set_random_seed(self.settings.seed)
        callers_policy = keras.config.dtype_policy()
        keras.config.set_dtype_policy(precision)
        try:
            model = self._new_model(dataset, precision)
            model.build((None, *dataset.input_shape))
        finally:
            keras.config.set_dtype_policy(callers_policy)
        return model

    def _new_model(self, dataset: Dataset, precision: str) -> DeficiencyBottleneck | Autoencoder:
        options = {name: getattr(self.settings, name) for name in PLAIN_SETTINGS}
        options["objective"] = self._objective
        if self.settings.network == AUTOENCODER:
            return Autoencoder(dataset.input_shape, **options)
        return DeficiencyBottleneck(self._new_backbone(dataset, precision), len(dataset.class_names), **options)

    def _new_backbone(self, dataset: Dataset, precision: str) -> keras.Layer:
        if self._backbone is not None:
            return custom.taking(dataset.input_shape, custom.copy_of(self._backbone, precision))
        return networks.NETWORKS[self.settings.network](dataset.input_shape)
