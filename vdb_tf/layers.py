"""The bottleneck for any Keras model, under stock `compile` and `fit`."""

from vdb_tf.model.bottleneck_layer import GaussianBottleneck, SampleMean

__all__ = ["GaussianBottleneck", "SampleMean"]
