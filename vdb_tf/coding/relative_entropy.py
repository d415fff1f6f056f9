"""Relative entropy coding: a sample of independent Gaussians is sent as indices of samples of N(0, I).

All the dimensions, input after input, are cut into groups, and a group is halved until the candidates suffice for it.
So a group spans several inputs at a low rate and part of one at a high rate, and the work is linear in both.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from vdb_tf.coding import candidates
from vdb_tf.coding.candidates import COUNT, WIDTH
from vdb_tf.coding.chain import OnProgress
from vdb_tf.coding.numbers import Reader, Writer, require

WIDTHS = [WIDTH >> halvings for halvings in range(WIDTH.bit_length())]
MARGIN = 2.0  # log COUNT is at least so many standard deviations above the mean of a group's log-ratio.
GROUPS_AT_ONCE, OWN_ARRIVALS = 64, 1024


def write(
    writer: Writer, mean: np.ndarray, stddev: np.ndarray, random: np.random.Generator, on_progress: OnProgress
) -> np.ndarray:
    """Writes a sample of N(mean, stddev²), two flat arrays, and returns it."""
    size, done = len(mean), 0
    writer.count(salt := int(random.integers(2**15)))
    mean, stddev = (np.pad(part, (0, -size % WIDTH), constant_values=usual) for part, usual in ((mean, 0), (stddev, 1)))
    sample, places = np.zeros(len(mean), np.float32), np.arange(len(mean))

    def advance(dimensions: int) -> None:
        nonlocal done
        on_progress(done := done + dimensions, len(sample))

    for width in WIDTHS:
        groups = places.reshape(-1, width)
        fits = _fits(mean[groups], stddev[groups])
        whole, places = groups[fits], groups[~fits].ravel()
        indices = _choose(salt, mean[whole], stddev[whole], random, advance)
        writer.symbols(fits.astype(np.int64))
        writer.naturals(indices)
        sample[whole] = candidates.at(salt, indices, width)
    sample[places] = random.normal(mean[places], stddev[places])  # Too much even alone, so they go as they are.
    writer.bits(sample[places].view(np.uint32).astype(np.int64), np.full(len(places), 32))
    return sample[:size]


def read(reader: Reader, size: int) -> np.ndarray:
    """The sample that `write` returned."""
    salt, places = reader.count(), np.arange(size + -size % WIDTH)
    sample = np.zeros(len(places), np.float32)
    for width in WIDTHS:
        groups = places.reshape(-1, width)
        fits = reader.symbols(len(groups), 2).astype(bool)
        whole, places = groups[fits], groups[~fits].ravel()
        sample[whole] = candidates.at(salt, reader.naturals(len(whole)), width)
    sample[places] = reader.bits(np.full(len(places), 32)).astype(np.uint32).view(np.float32)
    require(np.isfinite(sample).all())
    return sample[:size]


def _fits(mean: np.ndarray, stddev: np.ndarray) -> np.ndarray:
    """Whether nearly all of a group's samples have a density ratio to N(0, I) below the number of candidates."""
    divergence = (np.square(mean) + np.square(stddev) - 1) / 2 - np.log(stddev)
    variance = np.square(mean * stddev) + np.square(np.square(stddev) - 1) / 2
    return divergence.sum(axis=1) + MARGIN * np.sqrt(variance.sum(axis=1)) <= math.log(COUNT)


def _choose(
    salt: int, mean: np.ndarray, stddev: np.ndarray, random: np.random.Generator, advance: Callable[[int], None]
) -> np.ndarray:
    """Ordered random coding: each group takes the candidate whose density ratio is largest for its time of arrival.

    That picks a candidate in proportion to its ratio, and mostly an early one, whose index is short.
    """
    indices, width = np.zeros(len(mean), np.int64), mean.shape[1]
    if not len(mean):
        return indices
    starts, signs = candidates.keys(salt, *mean.shape)
    coefficients = np.hstack([(1 - stddev**-2) / 2, signs * mean * stddev**-2], dtype=np.float32)
    table = candidates.table()[:, :width]
    statistics = np.hstack([np.square(table), table])
    for groups in np.array_split(np.arange(len(mean)), math.ceil(len(mean) / GROUPS_AT_ONCE)):
        all_log_ratios = coefficients[groups] @ statistics.T
        for group, log_ratios, log_times in zip(groups, all_log_ratios, _arrivals(len(groups), random), strict=True):
            indices[group] = (np.roll(log_ratios, -starts[group]) - log_times).argmax() + 1
        advance(len(groups) * width)
    return indices


def _arrivals(groups: int, random: np.random.Generator) -> Iterator[np.ndarray]:
    """For each group, the logarithms of COUNT exponential numbers, in order.

    The late ones hardly vary, so the groups share them. Given those, each draws its own early ones.
    """
    uniform = np.sort(1 - random.random(COUNT)) * (1 - 2**-53)
    early = np.sort(1 - random.random((groups, OWN_ARRIVALS))) * uniform[OWN_ARRIVALS]
    log_times, log_early = (np.log(-np.log1p(-part)).astype(np.float32) for part in (uniform, early))
    for own in log_early:
        log_times[:OWN_ARRIVALS] = own
        yield log_times
