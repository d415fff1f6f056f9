"""The side of the model that the sequential schedule updates first: the backbone and the bottleneck layer."""

from typing import Any

import keras
import tensorflow as tf

from vdb_tf.errors import InputError
from vdb_tf.model.bottleneck_layer import GaussianBottleneck


class Encoder(keras.layers.Layer):
    """Calling it gives the backbone's features, [N, F], which `layer` turns into e(z|x)."""

    def __init__(self, backbone: keras.Layer, layer: GaussianBottleneck, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        self.backbone, self.layer = backbone, layer

    @property
    def head(self) -> keras.layers.Dense:
        """The layer's linear map. Keras files a weight under the first attribute that reaches it, and this is it."""
        return self.layer.dense

    @property
    def declared_shape(self) -> Any:
        """The backbone's input shape, if it has one with no side left open."""
        shape = getattr(self.backbone, "input_shape", None)
        closed = keras.tree.map_shape_structure(lambda one: None not in one[1:], shape) if shape else False
        return shape if all(keras.tree.flatten(closed)) else None

    def build(self, input_shape: Any) -> None:
        if self.declared_shape:
            features = self.backbone.outputs[0] if len(self.backbone.outputs) == 1 else self.backbone.outputs
        else:
            features = self.backbone(keras.tree.map_shape_structure(_symbolic, input_shape))
        if len(getattr(features, "shape", ())) != 2:
            raise InputError(
                f"backbone: expected feature vectors of shape (batch, features), received {features}; "
                "end it with pooling or Flatten"
            )
        self.layer.build(features.shape)

    def call(self, x: Any, training: bool = False) -> tf.Tensor:
        return self.backbone(x, training=training)

    def compute_output_shape(self, input_shape: Any) -> tuple[None, int]:
        return (None, self.head.kernel.shape[0])


def _symbolic(shape: tuple[int | None, ...]) -> keras.KerasTensor:
    return keras.KerasTensor((None, *shape[1:]))
