"""The input-degraded order (Definition 2), with a witness for either answer."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import nnls

from vdb_tf.theory.certificate import NotCertifiedError
from vdb_tf.theory.checks import SUM_SLACK, Array, as_channel_pair, check_tolerance
from vdb_tf.theory.information import normalise


@dataclass(frozen=True, eq=False)
class Degradation:
    """Whether κ = d∘e for some e. It is true or false in a condition, and holds the proof."""

    encoder: Array | None = None  # If so: such an e, [X, Z].
    symbol: int | None = None  # If not: an x whose row is outside the hull of the decoder's rows,
    payoff: Array | None = None  # and a bet on Y, [Y], that pays more under that row than under any of them.

    def __bool__(self) -> bool:
        return self.encoder is not None


def input_degraded(decoder: ArrayLike, channel: ArrayLike, *, tolerance: float = SUM_SLACK) -> Degradation:
    """Tests whether the channel is input-degraded from the decoder, d ⪰ κ (Definition 2).

    Args:
        decoder: d(y|z), [Z, Y].
        channel: κ(y|x), [X, Y].
        tolerance: how far an entry of d∘e may be from that of κ, as a probability.

    Raises:
        NotCertifiedError: if neither witness passes its check.
    """
    d, kappa = as_channel_pair(decoder, channel)
    check_tolerance(tolerance)
    weights = np.array([nnls(d.T, row, maxiter=30 * len(d))[0] for row in kappa])
    encoder = normalise(weights)
    misses = np.abs(encoder @ d - kappa).max(axis=1)
    x = int(misses.argmax())
    if misses[x] <= tolerance and encoder.any(axis=1).all():
        return Degradation(encoder=encoder)
    # The residual of a least-squares fit points away from the hull. A small one is mostly rounding error
    # along the rows that were used, which a second fit removes.
    used = d[weights[x] > 0].T
    residual = kappa[x] - weights[x] @ d
    residual -= used @ np.linalg.lstsq(used, residual)[0]
    payoff = residual / (np.abs(residual).max() or 1)
    if kappa[x] @ payoff > (d @ payoff).max() + 1e-13:
        return Degradation(symbol=x, payoff=payoff)
    raise NotCertifiedError(
        f"the input-degraded order could not be decided: row {x} of channel is {misses[x]:.2g} from a "
        f"mixture of the decoder's rows: over the tolerance of {tolerance:g}, but too near to separate"
    )
