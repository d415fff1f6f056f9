"""Finds examples that are copies of one another in all but their bits: re-saved, resized or rounded.

No fixed distance tells copies from examples that are merely alike, such as two handwritten ones. So a few examples are
copies if they lie far closer to one another than to all the rest, by a gap that chance would not leave.
"""

import functools
import hashlib
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import scipy.ndimage
import scipy.sparse.csgraph

from vdb_tf.data import kept, storage
from vdb_tf.data.dataset import Split
from vdb_tf.data.pixels import GREY_PER_MILLE

NEIGHBOURS = 64  # Half as many copies of one example can be found.
WIDEST_RATIO = 0.5  # Of the distance to a copy, to that to the nearest example that is none
FARTHEST_IMAGE, FARTHEST_VECTOR = 0.3, 0.05  # Of the distance to a copy, to that between two examples taken at random
FALSE_DISCOVERY_RATE = 0.01
FAINT, FAINTER = 11, 7.5  # In levels of 255
SKETCH_SIDE, BLOCK, PARTITIONS = 8, 2048, 4
FEWEST_KEPT = 5000  # What the search finds among this many examples is kept in the cache.

Pairs = np.ndarray  # [count, 2] rows


def groups_in(splits: Sequence[Split]) -> list[np.ndarray]:
    """A number for each example of each split, which it shares with its copies, whatever their labels."""
    contents = np.concatenate([split.contents for split in splits])
    distinct, rows, distinct_of = np.unique(contents, return_index=True, return_inverse=True)
    examples = storage.Joined([split.images for split in splits], rows)  # In an order that only their content sets
    key = "copies", hashlib.sha256(distinct.data).hexdigest(), examples.shape, examples.dtype
    if len(rows) < FEWEST_KEPT:
        groups = _groups(examples)
    elif (groups := kept.recall(key, rows.shape, np.int32)) is None:
        kept.keep(key, groups := _groups(examples))
    return np.split(np.asarray(groups)[distinct_of], np.cumsum([len(split) for split in splits])[:-1])


def repeats_by_chance(split: Split) -> bool:
    """Whether these are vectors with so few possible values that equal ones need not be copies."""
    if len(split.images.shape) != 2:
        return False
    rows = np.asarray(split.images[np.unique(split.contents, return_index=True)[1][:256]])
    agreement = np.mean([np.mean(rows == np.roll(rows, by, axis=0), axis=0) for by in (1, 2, 3)], axis=0)
    return rows.shape[1] == 1 or len(split) * agreement.prod() > 0.01


def _groups(examples: Any) -> np.ndarray:
    pairs = _near_pairs(examples) if len(examples) > 3 else np.empty((0, 2), int)
    graph = scipy.sparse.coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(len(examples),) * 2)
    return scipy.sparse.csgraph.connected_components(graph, directed=False)[1].astype(np.int32)


def _near_pairs(examples: Any) -> Pairs:
    are_images = len(examples.shape) == 4
    sketch = _thumbnails if are_images else _projector(examples)
    width = sketch(np.asarray(examples[:1])).shape[1]
    sketches = storage.gather(map(sketch, storage.chunks_of(examples)), (len(examples), width), np.float32)
    typical = np.median(np.linalg.norm(np.diff(np.asarray(sketches[:BLOCK], np.float64), axis=0), axis=1))
    farthest = typical * (FARTHEST_IMAGE if are_images else FARTHEST_VECTOR)
    found = [_isolated(np.asarray(sketches[rows], np.float64), rows, farthest) for rows in _blocks(sketches)]
    pairs, chances = map(np.concatenate, zip(*found, strict=True))
    proven = chances <= _significant(pairs[:, 0], chances, len(examples))
    if not are_images or not len(pairs):
        return pairs[proven]
    pairs, same = np.unique(np.sort(pairs), axis=0, return_inverse=True)
    chunks = zip(*(storage.chunks_of(examples[side]) for side in pairs.T), strict=True)
    possibly, surely = np.hstack([_differ_as_copies_do(*map(_brightness, both)) for both in chunks])
    return pairs[surely | (possibly & (np.bincount(same, proven) > 0))]


def _thumbnails(images: np.ndarray) -> np.ndarray:
    """The lowest frequencies of the brightness, and fewer of the colour: what compressing and resizing leave alone."""
    grey = _brightness(images)
    coarse = _low_frequencies(grey, SKETCH_SIDE)
    fading = np.outer(*(np.exp(-np.square(np.arange(count) / count)) for count in coarse.shape[1:]))
    tints = [_low_frequencies(images[..., channel] - grey, 2) / 2 for channel in (0, 2) if images.shape[3] == 3]
    return np.concatenate([part.reshape(len(images), -1) for part in (coarse * fading, *tints)], axis=1)


def _brightness(images: np.ndarray) -> np.ndarray:
    return images @ (np.array(GREY_PER_MILLE) / 1000) if images.shape[3] == 3 else images[..., 0].astype(np.float64)


def _low_frequencies(planes: np.ndarray, most: int) -> np.ndarray:
    down, across = (_cosines(side, min(most, (side + 1) // 2)) for side in planes.shape[1:])
    return down @ planes @ across.T


@functools.cache
def _cosines(side: int, count: int) -> np.ndarray:
    """The first rows of the orthonormal discrete cosine transform."""
    waves = np.cos(np.pi * np.outer(np.arange(count), np.arange(side) + 0.5) / side)
    return waves / np.linalg.norm(waves, axis=1, keepdims=True)


def _projector(vectors: Any) -> Callable[[np.ndarray], np.ndarray]:
    """Standardises each feature, and takes long vectors to fewer dimensions at random."""
    sample = np.asarray(vectors[: min(BLOCK, 4 * storage.rows_per_chunk(vectors.shape, np.float32))], np.float64)
    mean, spread = sample.mean(axis=0), sample.std(axis=0)
    features, width = len(mean), SKETCH_SIDE**2
    signs = np.random.RandomState(0).choice([-1, 1], features)
    sums = scipy.sparse.csr_array((signs / np.where(spread, spread, 1), (range(features), np.arange(features) % width)))
    return lambda chunk: (chunk - mean) @ sums


def _blocks(sketches: Any) -> Iterator[np.ndarray]:
    """Rows to compare with one another. A cut may part two copies, so the space is cut up in several ways."""
    if len(sketches) <= BLOCK:
        yield np.arange(len(sketches))
        return
    depth = math.ceil(math.log2(len(sketches) / BLOCK))
    for seed in range(PARTITIONS):
        directions = np.random.RandomState(seed).normal(size=(sketches.shape[1], depth))
        heights = np.concatenate([np.float32(chunk @ directions) for chunk in storage.chunks_of(sketches)])
        blocks = [np.arange(len(sketches))]
        for height in heights.T:
            blocks = [half for b in blocks for half in np.array_split(b[height[b].argsort(kind="stable")], 2)]
        yield from blocks


def _isolated(points: np.ndarray, rows: np.ndarray, farthest: float) -> tuple[Pairs, np.ndarray]:
    """The pairs that a gap sets apart from the other points, and the chance of such a gap.

    Among points strewn in m dimensions, one neighbour is nearer than r times the next with a chance of at most r^m.
    """
    own, neighbours, distances = _nearest(points, farthest)
    count = distances.shape[1]
    growth = np.log(distances[:, -1] / distances[:, (count - 1) // 2])
    dimensions = math.log(2) / np.maximum(growth, math.log(2) / points.shape[1])
    ratios = np.where(distances[:, :-1] <= farthest, distances[:, :-1] / distances[:, 1:], 1)
    best_beyond = np.minimum.accumulate(ratios[:, ::-1], axis=1)[:, ::-1]
    point, rank = np.nonzero(best_beyond < WIDEST_RATIO)
    pairs = np.stack([rows[own[point]], rows[neighbours[point, rank]]], axis=1)
    return pairs, best_beyond[point, rank] ** dimensions[point]


def _nearest(points: np.ndarray, within: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The points that may have a copy `within` that distance; their neighbours, nearest first; and the distances."""
    points = points - points.mean(axis=0)
    lengths = np.square(points).sum(axis=1)
    count = min(NEIGHBOURS, len(points) - 1, max(len(points) // 2, 10))  # The far half shows little of the dimension.
    own = _candidates(points, lengths, within, count)
    squares = points[own] @ (-2 * points.T) + lengths
    squares[np.arange(len(own)), own] = np.inf
    near = squares.min(axis=1) + lengths[own] <= within**2
    own, squares = own[near], squares[near]
    neighbours = np.argpartition(squares, count - 1, axis=1)[:, :count]
    squares = np.take_along_axis(squares, neighbours, 1) + lengths[own, None]
    order = squares.argsort(axis=1)
    distances = np.sqrt(np.maximum(np.take_along_axis(squares, order, 1), 1e-12 * lengths.mean() + 1e-30))
    return own, np.take_along_axis(neighbours, order, 1), distances


def _candidates(points: np.ndarray, lengths: np.ndarray, within: float, count: int) -> np.ndarray:
    """A quick look for gaps, in float32. It rules out most points and, by allowing for rounding, none that has one."""
    unit = lengths.max() + 1e-300
    scaled, lengths, rounding = (points / math.sqrt(unit)).astype("f4"), (lengths / unit).astype("f4"), 1e-4
    squares = np.column_stack([scaled, np.ones_like(lengths)]) @ np.vstack([-2 * scaled.T, lengths])
    np.fill_diagonal(squares, np.inf)
    reach = within**2 / unit + rounding
    own = np.flatnonzero(squares.min(axis=1) + lengths <= reach)
    nearest = np.sort(np.partition(squares[own], count - 1, axis=1)[:, :count], axis=1) + lengths[own, None]
    inner, outer = nearest[:, :-1], nearest[:, 1:]
    return own[((inner <= reach) & (inner - rounding < WIDEST_RATIO**2 * (outer + rounding))).any(axis=1)]


def _significant(rows: np.ndarray, chances: np.ndarray, count: int) -> float:
    """Benjamini and Hochberg's threshold: the more examples have copies, the less proof each one needs."""
    least = np.ones(count)
    np.minimum.at(least, rows, chances)
    bounds = FALSE_DISCOVERY_RATE * np.arange(1, count + 1) / count
    return bounds[np.sort(least) <= bounds].max(initial=0)


def _differ_as_copies_do(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whether each pair possibly does, and whether it surely does: faintly, in fine detail, or in sharpness.

    Two pictures of one shape, each with noise of its own, do none of these. Two real pictures that are alike differ
    coarsely. The limits were set on MNIST and CIFAR-10 images, re-saved and resized.
    """

    def mean(images: np.ndarray) -> np.ndarray:
        return images.mean(axis=(1, 2))

    difference = first - second
    power = mean(difference**2) + 1e-9
    coarseness = mean(_low_frequencies(difference, SKETCH_SIDE) ** 2) / power  # White noise has 1.
    detail = first + second - scipy.ndimage.uniform_filter(first + second, (1, 3, 3))
    blurring = np.abs(mean(difference * detail)) / np.sqrt(power * mean(detail**2) + 1e-9)  # A correlation
    faint = (power <= FAINT**2) | (mean(np.abs(difference) <= FAINT / 2) > 0.5)
    possibly = faint | (coarseness < 1 / 3) | (blurring > 1 / 3)
    surely = ((power <= FAINTER**2) & (coarseness < 2.5)) | ((blurring > 0.6) & (coarseness < 2))
    return possibly, surely
