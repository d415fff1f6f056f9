"""What a training step needs from `tf.distribute`. With no strategy, there is one replica."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf


def first_row() -> tf.Tensor:
    """Where this replica's rows of noise start: so far apart that no two replicas ever share one."""
    return tf.cast(tf.distribute.get_replica_context().replica_id_in_sync_group, tf.int64) * 2**32


def share_of_mean(values: tf.Tensor) -> tf.Tensor:
    """This replica's share of the mean of `values` over all replicas, whose batches may differ in size."""
    count = tf.cast(tf.size(values), values.dtype)
    return tf.reduce_sum(values) / tf.distribute.get_replica_context().all_reduce("sum", count)


def mean(values: tf.Tensor) -> tf.Tensor:
    """The mean of `values` over all replicas."""
    return tf.distribute.get_replica_context().all_reduce("sum", share_of_mean(values))


def branch(condition: tf.Tensor, if_true: Callable[[], Any], if_false: Callable[[], Any]) -> Any:
    """`tf.cond` for branches that apply gradients. The condition must be the same on every replica.

    Replicas meet to sum their gradients, and can't do so inside a branch of their own. So they meet first,
    branch together, and part again inside the branch.
    """
    if not tf.distribute.has_strategy():
        return tf.cond(condition, if_true, if_false)

    def together(strategy: tf.distribute.Strategy, conditions: Any, if_trues: Any, if_falses: Any) -> Any:
        return tf.cond(
            strategy.experimental_local_results(conditions)[0],
            lambda: strategy.run(lambda own: own(), args=(if_trues,)),
            lambda: strategy.run(lambda own: own(), args=(if_falses,)),
        )

    return tf.distribute.get_replica_context().merge_call(together, args=(condition, if_true, if_false))
