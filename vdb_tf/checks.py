"""Checks of single arguments, shared by the whole package. Each returns the plain value."""

import math
import numbers
from collections.abc import Collection

from vdb_tf.errors import InputError

SCHEDULES = ("oneshot", "sequential")


def integer(name: str, value: object, minimum: int = 1, maximum: float = math.inf) -> int:
    if isinstance(value, numbers.Integral) and not isinstance(value, bool) and minimum <= int(value) <= maximum:
        return int(value)
    bounds = f"of at least {minimum}" if maximum == math.inf else f"from {minimum} to {maximum}"
    raise InputError(f"{name}: expected a whole number {bounds}, received {value!r}")


def size(name: str, value: object) -> int:
    """K, M or L. Memory grows with their product."""
    return integer(name, value, maximum=4096)


def seed(value: object) -> int:
    return integer("seed", value, minimum=0, maximum=2**31 - 1)


def real(name: str, value: object, *, positive: bool = False, below: float = math.inf) -> float:
    if isinstance(value, numbers.Real) and 0 <= float(value) < below and (value or not positive):
        return float(value)
    bounds = ("above 0" if positive else "of at least 0") + (f" and below {below}" if below < math.inf else "")
    raise InputError(f"{name}: expected a finite number {bounds}, received {value!r}")


def choice(name: str, value: str, choices: Collection[str]) -> str:
    if value in choices:
        return value
    raise InputError(f"{name}: expected one of {', '.join(choices)}; received {value!r}")
