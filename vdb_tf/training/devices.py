"""Where training runs."""

import contextlib

import keras
import tensorflow as tf

from vdb_tf import checks
from vdb_tf.model.keras_private import layers_in

DISTRIBUTE = ("none", "mirrored")


def strategy(distribute: str) -> tf.distribute.Strategy:
    """One device (a GPU if there is one), or all of them. GPU memory is taken as it is needed."""
    with contextlib.suppress(RuntimeError):  # Too late if the caller has used the GPUs; their choice stands.
        for gpu in tf.config.list_physical_devices("GPU"):
            tf.config.experimental.set_memory_growth(gpu, True)
    if checks.choice("distribute", distribute, DISTRIBUTE) == "none":
        return tf.distribute.get_strategy()
    # The default, collective operations, fails when a process makes a second strategy, as a sweep does.
    summing = tf.distribute.NcclAllReduce() if _kind() == "GPU" else tf.distribute.ReductionToOneDevice()
    return tf.distribute.MirroredStrategy(tf.config.list_logical_devices(_kind()), summing)


def uses_xla(model: keras.Model) -> bool:
    """On one GPU. On a CPU it is slower, and it can't compile a mirrored step."""
    mirrored = isinstance(model.distribute_strategy, tf.distribute.MirroredStrategy)
    return _kind() == "GPU" and not mirrored and all(map(_has_xla_kernels, layers_in(model)))


def describe(model: keras.Model) -> str:
    if (replicas := model.distribute_strategy.num_replicas_in_sync) > 1:
        return f"{replicas} mirrored {_kind()}s"
    return f"{_kind()} with XLA" if uses_xla(model) else _kind()


def _has_xla_kernels(layer: keras.Layer) -> bool:
    """Keras's layers say so themselves, but not those that resample or warp images in other ways."""
    resamples = getattr(layer, "interpolation", "nearest") not in ("nearest", "bilinear")
    warps = type(layer).__name__ in ("RandAugment", "AugMix", "RandomElasticTransform")
    return layer.supports_jit and not (resamples or warps or getattr(layer, "antialias", False))


def _kind() -> str:
    return "GPU" if tf.config.list_logical_devices("GPU") else "CPU"
