"""A user's own backbone and objective, and names for them that change whenever they do."""

import hashlib
import json

import keras
import numpy as np
import tensorflow as tf

from vdb_tf.errors import InputError
from vdb_tf.model import Terms
from vdb_tf.model.encoder import gaussian
from vdb_tf.model.objectives import Objective
from vdb_tf.runs.settings import CUSTOM


def copy_of(backbone: keras.Layer, precision: str) -> keras.Layer:
    """A copy in that precision, with the same weights if there are any yet. The original is never trained."""
    try:
        copy = keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(backbone))
    except (TypeError, ValueError, NotImplementedError) as error:
        raise InputError(
            "backbone: expected one that Keras can save and load safely; replace its Lambda layers, and register "
            "its own layer classes with keras.saving.register_keras_serializable"
        ) from error
    if backbone.built:
        copy.set_weights(backbone.get_weights())
    for layer in copy._flatten_layers():
        layer.dtype_policy = precision
    return copy


def backbone_name(backbone: keras.Layer) -> str:
    """From its configuration and weights. Layers count by position, since Keras numbers their names as it goes."""
    described = json.dumps(keras.saving.serialize_keras_object(backbone))
    for position, layer in enumerate(backbone._flatten_layers()):
        described = described.replace(json.dumps(layer.name), str(position))
    return _name(described.encode(), *(weights.tobytes() for weights in backbone.get_weights()))


def objective_name(objective: Objective, beta: float, num_samples: int, latent_dim: int) -> str:
    """From its values on fixed inputs, to four digits: this sees a changed constant wherever it is kept."""
    random = np.random.RandomState(0)  # The legacy generator's stream never changes.
    parameters, z, log_likelihood = (
        tf.constant(random.normal(size=(8, *shape)), tf.float32)
        for shape in [(2 * latent_dim,), (num_samples, latent_dim), (num_samples,)]
    )
    losses = objective(Terms(gaussian(parameters), z, -tf.abs(log_likelihood)), beta)
    return _name(*(f"{loss:.3e}".encode() for loss in np.ravel(losses)))


def _name(*parts: bytes) -> str:
    return CUSTOM + hashlib.sha256(b"".join(parts)).hexdigest()[:12]
