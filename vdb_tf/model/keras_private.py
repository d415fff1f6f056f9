"""Every private name of Keras that the package uses. Check these first when moving to a newer Keras."""

from typing import Any

import keras


def layers_in(layer: keras.Layer) -> list[keras.Layer]:
    """The layer, and all those inside it at any depth."""
    return layer._flatten_layers()


def outermost(layer: keras.Layer) -> keras.Layer:
    """From inside a layer's `call`: the layer or model that the user called."""
    return layer._get_call_context().entry_layer


def moments_of(adam: keras.optimizers.Adam, variable: Any) -> tuple[keras.Variable, keras.Variable]:
    """Adam's running means of a weight's gradient and of its square."""
    index = adam._get_variable_index(variable)
    return adam._momentums[index], adam._velocities[index]


def share_decay_exclusions(source: keras.Optimizer, target: keras.Optimizer) -> None:
    """An optimiser's config leaves out the weights that it spares from decay."""
    target._is_excluded_from_weight_decay = source._is_excluded_from_weight_decay


def attach_logits(probabilities: Any, logits: Any) -> None:
    """Keras's cross-entropy then uses the logits, as it does after its own softmax."""
    probabilities._keras_logits = logits
