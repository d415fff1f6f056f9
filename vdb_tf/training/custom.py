"""A user's own parts, and names for them that change whenever they do."""

import hashlib
import json

import keras
import numpy as np
import tensorflow as tf

from vdb_tf.data.pixels import Shape
from vdb_tf.model import Terms
from vdb_tf.model.keras_private import layers_in
from vdb_tf.model.objectives import Objective
from vdb_tf.model.posteriors import PAPERS_OFFSET, Diagonal
from vdb_tf.runs.declaring import CUSTOM

# Stored names were made with this class in that module.
_NOW, _THEN = (f'"vdb_tf.model.{module}", "class_name": "Standardization"' for module in ("layers", "networks"))


def input_shape_of(backbone: keras.Layer) -> Shape:
    """With None for a free side, and empty for a backbone that has yet to be built."""
    return tuple(getattr(backbone, "input_shape", ())[1:])


def as_fed(input_shape: Shape, takes: Shape) -> Shape:
    """A backbone for colour images gets a grey one in each of its three channels."""
    return (*input_shape[:2], 3) if input_shape[2:] == (1,) and takes[2:] == (3,) else input_shape


def adapted_to(input_shape: Shape, backbone: keras.Layer) -> keras.Layer:
    """The backbone, behind a layer that repeats a grey channel if it needs one."""
    if as_fed(input_shape, input_shape_of(backbone)) == input_shape:
        return backbone
    grey = keras.Input(input_shape)
    return keras.Model(grey, backbone(keras.layers.concatenate([grey] * 3)))


def layer_name(layer: keras.Layer) -> str:
    """From its configuration and weights. Layers count by position, since Keras numbers their names as it goes."""
    described = json.dumps(keras.saving.serialize_keras_object(layer))
    described = described.replace(_NOW, _THEN)
    for position, inner in enumerate(layers_in(layer)):
        described = described.replace(json.dumps(inner.name), str(position))
    return _name(described.encode(), *(weights.tobytes() for weights in layer.get_weights()))


def objective_name(objective: Objective, beta: float, num_samples: int, latent_dim: int) -> str:
    """From its values on fixed inputs, to four digits: this sees a changed constant wherever it is kept.

    Rates and log-likelihoods each run from almost zero to very large, so that a floor or a cap on either shows.
    A small β could hide the rate in the fifth digit, so β = 1 is tried too.
    """
    random = np.random.RandomState(0)  # The legacy generator's stream never changes.
    distance, surprise = (axis.reshape(-1, 1) for axis in np.meshgrid(np.logspace(-3, 2, 6), np.logspace(-3, 3, 4)))
    rows = len(distance)
    mean, raw = distance * random.normal(size=(2, rows, latent_dim))
    raw_for_unit_scale = np.log(np.e - 1) - PAPERS_OFFSET
    posterior = Diagonal(latent_dim)(
        tf.constant(np.hstack([mean, raw_for_unit_scale + 4 * np.tanh(raw / 4)]), tf.float32)
    )
    z = tf.constant(mean[:, None] + random.normal(size=(rows, num_samples, latent_dim)), tf.float32)
    terms = Terms(posterior, z, tf.constant(-surprise * random.exponential(size=(rows, num_samples)), tf.float32))
    return _name(*(f"{loss:.3e}".encode() for weight in (beta, 1.0) for loss in np.ravel(objective(terms, weight))))


def _name(*parts: bytes) -> str:
    return CUSTOM + hashlib.sha256(b"".join(parts)).hexdigest()[:12]
