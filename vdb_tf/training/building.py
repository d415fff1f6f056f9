"""From settings to a model with its initial weights."""

import keras

from vdb_tf.data import Dataset
from vdb_tf.model import DeficiencyBottleneck, networks
from vdb_tf.runs.settings import Settings

_MODEL_SETTINGS = (
    "latent_dim",
    "beta",
    "num_samples",
    "objective",
    "schedule",
    "encoder_steps",
    "eval_samples",
    "seed",
)


def build_model(settings: Settings, dataset: Dataset) -> DeficiencyBottleneck:
    """Seeds Keras, and so also Python's and numpy's global generators: its initialisers draw from them."""
    keras.utils.set_random_seed(settings.seed)
    callers_policy = keras.config.dtype_policy()
    keras.config.set_dtype_policy(settings.precision)
    try:
        model = DeficiencyBottleneck(
            networks.NETWORKS[settings.network](dataset.input_shape),
            len(dataset.class_names),
            **{name: getattr(settings, name) for name in _MODEL_SETTINGS},
        )
        model.build((None, *dataset.input_shape))
    finally:
        keras.config.set_dtype_policy(callers_policy)
    return model
