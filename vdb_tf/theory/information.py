"""Shannon's quantities in bits, for tables that have already been checked."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import entr

from vdb_tf.theory.checks import Array

LN2 = math.log(2)


def entropy(p: Array) -> float:
    """H of all the axes of `p` together."""
    return float(entr(p).sum() / LN2)


def mutual_information(p: Array) -> float:
    """I between the first axis of `p` and all its other axes together."""
    return max(0.0, entropy(p.reshape(len(p), -1).sum(axis=1)) + entropy(p.sum(axis=0)) - entropy(p))


def normalise(table: Array) -> Array:
    """Scales the last axis to sum to 1. A row of zeros stays as it is."""
    return ratio(table, table.sum(axis=-1, keepdims=True))


def ratio(numerator: Array, denominator: Array) -> Array:
    """Division for numerators that vanish with their denominators, where 0/0 is 0."""
    return numerator / np.where(denominator > 0, denominator, 1)


def channel_and_prior(p_yx: Array) -> tuple[Array, Array]:
    """P(y|x) as [X', Y] and P(x) as [X'], where X' are the symbols that occur.

    The others get no filler row: in a decoder it would enlarge the hull, and so lower the deficiency.
    """
    prior = p_yx.sum(axis=0)
    return normalise(p_yx.T[prior > 0]), prior[prior > 0]


@dataclass(frozen=True)
class Informations:
    """The mutual informations that a decomposition splits up, in bits."""

    yx: float
    yz: float
    yxz: float

    @classmethod
    def of(cls, p: Array) -> Informations:
        """I(Y;X), I(Y;Z) and I(Y;XZ) of p[y, x, z]."""
        return cls(*(mutual_information(table) for table in (p.sum(axis=2), p.sum(axis=1), p)))

    @property
    def yx_given_z(self) -> float:
        return self.yxz - self.yz

    @property
    def yz_given_x(self) -> float:
        return self.yxz - self.yx
