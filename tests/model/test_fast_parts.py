"""Our quick parts, held to Keras's own."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from vdb_tf.model import networks
from vdb_tf.model.layers import FusedBatchNormalization, PaddedShortcut
from vdb_tf.model.optimizers import FusedAdam


@pytest.mark.parametrize(
    "options", [{"beta_1": 0.5}, {"weight_decay": 0.1, "clipnorm": 1.0}, {"amsgrad": True}], ids=str
)
def test_fused_adam_is_stock_adam(options):
    random = np.random.default_rng(0)
    gradients = random.normal(size=(20, 30)) * np.logspace(-9, 1, 30)  # On both sides of ε.
    ends = []
    for optimizer in (FusedAdam(0.01, **options), keras.optimizers.Adam(0.01, **options)):
        weight = keras.Variable(np.ones(30, "float32"))
        for gradient in gradients:
            optimizer.apply([tf.constant(gradient, tf.float32)], [weight])
        ends.append(weight.numpy())
    np.testing.assert_allclose(*ends, atol=1e-5)


def test_fused_batch_normalisation_is_the_stock_layer():
    random = np.random.default_rng(0)
    x, upstream = (tf.constant(random.normal(1, 2, size=(2, 2, 3, 4)), tf.float32) for _ in range(2))
    results = []
    for layer in (FusedBatchNormalization(momentum=0.5), keras.layers.BatchNormalization(momentum=0.5)):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = layer(x, training=True)
        gradients = tape.gradient(y, [x, *layer.trainable_weights], upstream)
        results.append([y, *gradients, *layer.get_weights(), layer(x, training=False)])
    for ours, theirs in zip(*results, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize("size", [4, 7])
def test_the_shortcut_subsamples_and_pads(size):
    x = np.random.default_rng(0).normal(size=(2, size, size, 4)).astype("float32")
    np.testing.assert_array_equal(PaddedShortcut()(x), np.pad(x[:, ::2, ::2], [(0, 0)] * 3 + [(2, 2)]))


def test_the_networks_have_the_published_sizes():
    def size(network):
        return sum(np.prod(weight.shape) for weight in network.trainable_weights)

    assert size(networks.mlp()) == 785 * 1024 + 1025 * 1024
    assert size(networks.resnet20()) + 65 * 10 == 269_722  # With its usual classifier.
