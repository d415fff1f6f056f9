"""β at each step: a constant, a schedule, or whatever brings the rate to a target."""

import math
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from vdb_tf import checks
from vdb_tf.errors import InputError
from vdb_tf.model import guards, replicas, saving

type Beta = float | Callable[[tf.Tensor], Any]


class Constant(keras.layers.Layer):
    """β stays as it was last set. It is a variable, so that a compiled step sees a change, but it is no weight."""

    target_rate_bits: float | None = None

    def __init__(self, beta: float) -> None:
        super().__init__(dtype="float32", name="control")
        with tf.init_scope():
            self._beta = tf.Variable(checks.real("beta", beta), trainable=False, dtype=tf.float64)
        self.built = True

    def beta(self, step: Any) -> tf.Tensor:
        return tf.identity(self._beta)

    def set(self, beta: float) -> None:
        self._beta.assign(checks.real("beta", beta))

    def observe(self, rate_bits: tf.Tensor) -> None:
        """Is told the rate of each example, [N], after every training step."""

    def stored(self, step: Any) -> Any:
        """What a saved model's config holds for `beta`."""
        return float(self.beta(step))


class Scheduled(Constant):
    """β is a function of the number of steps taken, such as one of Keras's learning-rate schedules."""

    def __init__(self, schedule: Callable[[tf.Tensor], Any]) -> None:
        super().__init__(0.0)
        self._schedule = schedule

    def beta(self, step: Any) -> tf.Tensor:
        try:
            beta = tf.cast(self._schedule(tf.cast(step, tf.float32)), tf.float64)
        except tf.errors.OperatorNotAllowedInGraphError:
            raise InputError("beta: its function gets the step as a tensor; use keras.ops, not min or if") from None
        return guards.require((beta >= 0) & (beta < math.inf), "beta: expected its schedule to give at least 0", beta)

    def set(self, beta: float) -> None:
        raise InputError(f"beta: it follows a schedule, so it can't be set to {beta!r}; start from a number instead")

    def stored(self, step: Any) -> Any:
        if isinstance(self._schedule, keras.optimizers.schedules.LearningRateSchedule):
            return {"schedule": keras.saving.serialize_keras_object(self._schedule)}
        return {"function": saving.function_name(self._schedule), "last": float(self.beta(step))}


class _Unregistered(Constant):
    """Stands for a function that isn't registered here. The model predicts, but trains only once β is set."""

    def __init__(self, function: str, last: float) -> None:
        super().__init__(last)
        self._function: str | None = function

    def set(self, beta: float) -> None:
        super().set(beta)
        self._function = None

    def observe(self, rate_bits: tf.Tensor) -> None:
        if self._function:
            raise saving.unknown_function("schedule of β", self._function)

    def stored(self, step: Any) -> Any:
        return {"function": self._function, "last": super().stored(step)} if self._function else super().stored(step)


class TargetRate(Constant):
    """Steers log β by how far the rate is from its target: at once in proportion, and slowly by the running sum.

    While the rate is far off but on its way, the sum waits. It would otherwise build up, and the rate overshoot.
    For the same reason, a β so low that it hardly acts falls slowly and rises quickly.
    """

    QUICK, SLOW = 0.4, 0.03  # The weight of the newest batch in two running means of the rate
    PROPORTIONAL, INTEGRAL = 5.0, 0.04
    NEAR, LARGEST_ERROR = 0.15, 0.5  # In the logarithm of the rate
    LOWEST, WEAK, HIGHEST = math.log(1e-8), math.log(1e-2), math.log(10.0)

    def __init__(self, beta: float, target_rate_bits: float) -> None:
        super().__init__(beta)
        self.target_rate_bits = checks.real("target_rate_bits", target_rate_bits, positive=True)
        self.log_beta, self.recent, self.earlier = (  # The last two are rates over the target.
            self.add_weight((), "ones", trainable=False, autocast=False, aggregation="only_first_replica", name=name)
            for name in ("log_beta", "recent", "earlier")
        )
        self.set(beta)

    def beta(self, step: Any) -> tf.Tensor:
        log_beta = self.log_beta + self.PROPORTIONAL * self._error(self.recent)
        return tf.cast(tf.exp(tf.clip_by_value(log_beta, self.LOWEST, self.HIGHEST)), tf.float64)

    def set(self, beta: float) -> None:
        log_beta = math.log(checks.real("beta, with a target rate", beta, positive=True))
        self.log_beta.assign(log_beta - self.PROPORTIONAL * self._error(self.recent))

    def observe(self, rate_bits: tf.Tensor) -> None:
        newest = replicas.mean(rate_bits) / self.target_rate_bits
        recent = self.recent + self.QUICK * (newest - self.recent)
        earlier = self.earlier + self.SLOW * (newest - self.earlier)
        error = self._error(recent)
        closing = tf.sign(error) * (earlier - recent) > 0.01 * earlier
        on_its_way = closing & (tf.abs(self._error(earlier)) > self.NEAR)
        haste = (1 + tf.nn.relu(self.WEAK - self.log_beta)) ** tf.sign(earlier - 1)
        log_beta = self.log_beta + tf.where(on_its_way, 0.0, self.INTEGRAL * haste * error)
        self.log_beta.assign(tf.clip_by_value(log_beta, self.LOWEST, self.HIGHEST))
        self.recent.assign(recent)
        self.earlier.assign(earlier)

    def _error(self, ratio: tf.Tensor) -> tf.Tensor:
        return tf.clip_by_value(tf.math.log(tf.maximum(ratio, 1e-6)), -self.LARGEST_ERROR, self.LARGEST_ERROR)


def get(beta: Beta | dict[str, Any], target_rate_bits: float | None = None) -> Constant:
    """The control for these arguments. A dictionary is what `stored` gave."""
    if isinstance(beta, dict):
        if "schedule" in beta:
            return Scheduled(keras.saving.deserialize_keras_object(dict(beta["schedule"])))
        function = keras.saving.get_registered_object(beta["function"])
        return Scheduled(function) if function else _Unregistered(**beta)
    if not callable(beta):
        return Constant(beta) if target_rate_bits is None else TargetRate(beta, target_rate_bits)
    if target_rate_bits is not None:
        raise InputError("beta: expected a number to start from, since target_rate_bits steers it; received a schedule")
    return Scheduled(beta)
