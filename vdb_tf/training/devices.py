"""Where training runs."""

import contextlib

import tensorflow as tf

from vdb_tf import checks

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


def uses_xla(strategy: tf.distribute.Strategy) -> bool:
    """On one GPU. On a CPU it is slower, and it can't compile a mirrored step."""
    return _kind() == "GPU" and not isinstance(strategy, tf.distribute.MirroredStrategy)


def describe(strategy: tf.distribute.Strategy) -> str:
    if strategy.num_replicas_in_sync > 1:
        return f"{strategy.num_replicas_in_sync} mirrored {_kind()}s"
    return f"{_kind()} with XLA" if uses_xla(strategy) else _kind()


def _kind() -> str:
    return "GPU" if tf.config.list_logical_devices("GPU") else "CPU"
