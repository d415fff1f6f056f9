"""An `.npz` file of images or feature vectors: which array is which, and the range of its pixels."""

import contextlib
import logging
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from vdb_tf.data import naming, npz, pixels, storage, targets
from vdb_tf.data.dataset import CLASSIFICATION, RECONSTRUCTION, REGRESSION, SPLITS, Labelled, Request, Split
from vdb_tf.data.decoding import FULL_SIZE_PIXELS
from vdb_tf.data.npz import Array
from vdb_tf.data.pixels import Shape
from vdb_tf.data.reading import Reading
from vdb_tf.errors import InputError

ROUNDING = 1e-3  # How far floating-point pixels may stray from their range.
_FIRST_PREFIXES = ("x_", "y_", "X_", "Y_")

log = logging.getLogger(__name__)


def read_npz(path: Path, request: Request) -> Labelled:
    with npz.opened(path) as arrays:
        xs, ys = _paired(path, arrays, request)
        for split, x in xs.items():
            _check_headers(x, ys.get(split))
        task = request.task or (targets.plain_task(next(iter(ys.values()))) if ys else CLASSIFICATION)
        class_names, labels = _targets(path, xs, ys, task, request)
        reading = request.reading or _reading_for(list(xs.values()))
        parts, wanted = {}, request.shape
        for (split, x), column in zip(xs.items(), labels, strict=True):
            parts[split] = Split(_examples(x, wanted, list(xs.values()), reading), column)
            wanted = parts[split].images.shape[1:]
    return Labelled(str(path), ".npz file", parts, class_names, path.resolve(), task, reading)


def read_unlabelled(path: Path, request: Request) -> tuple[str, Any]:
    """The name and the examples of the array `x`, or else `x_test`, or else the only one that isn't labels."""
    with npz.opened(path) as arrays:
        roles = _roles(arrays)
        keys = [
            key for key in arrays if roles[key][0] != "y" and not key.lower().startswith(("y_", "label_", "labels_"))
        ]
        candidates = (_preferred([key for key in keys if roles[key] == ("x", split)]) for split in (None, "test"))
        chosen = next(filter(None, candidates), keys)
        if len(chosen) != 1:
            raise InputError(f"{path}: expected one array, or one called x or x_test; received {', '.join(arrays)}")
        if len(keys) > 1:
            log.warning("%s: only %s is used.", path, chosen[0])
        _check_headers(array := arrays[chosen[0]])
        return chosen[0], _examples(array, request.shape, [array], request.reading or Reading())


def _roles(arrays: dict[str, Array]) -> dict[str, tuple[str | None, str | None]]:
    """Whether each array is "x" or "y", and of which split. `np.savez(path, x, y)` calls them arr_0 and arr_1."""
    if arrays.keys() == {"arr_0", "arr_1"} and len(arrays["arr_1"].shape) <= 2:
        return {"arr_0": ("x", None), "arr_1": ("y", None)}
    return {key: naming.array_named(key) or ("x" if len(arrays) == 1 else None, None) for key in arrays}


def _preferred(keys: list[str]) -> list[str]:
    """Of keys that mean the same, those that spell it x or y."""
    return [key for key in keys if key.lower().partition("_")[0] in ("x", "y")] or keys


def _paired(path: Path, arrays: dict[str, Array], request: Request) -> tuple[dict[str, Array], dict[str, Array]]:
    """The examples and the targets of each split."""
    roles = {key: role for key, role in _roles(arrays).items() if not request.first_rules or key[:2] in _FIRST_PREFIXES}
    unnamed = None if any(split for _, split in roles.values()) else "train"
    xs: dict[str, Array] = {}
    ys: dict[str, Array] = {}
    expected = f"{path}: expected x_train with y_train, and perhaps x_test with y_test; received {', '.join(arrays)}"
    for split in SPLITS:
        for role, found in (("x", xs), ("y", ys)):
            keys = _preferred([key for key in roles if (roles[key][0], roles[key][1] or unnamed) == (role, split)])
            if len(keys) > 1 and not request.first_rules:
                raise InputError(expected)
            if keys:
                found[split] = arrays[keys[-1]]
    if not xs or ys.keys() - xs.keys() or (ys and "train" in xs and "train" not in ys):
        raise InputError(expected)
    if ys and request.task != RECONSTRUCTION:  # Such as a competition's x_test, which has no labels
        xs = {split: xs[split] for split in ys}
    if others := sorted(key for key, array in arrays.items() if array not in (*xs.values(), *ys.values())):
        log.warning("%s: left out the arrays %s.", path, ", ".join(others))
    return xs, ys


def _check_headers(x: Array, y: Array | None = None) -> None:
    if x.dtype.kind not in "biuf":
        raise InputError(f"{x}: expected numbers, received {x.dtype}")
    if 0 in x.shape or not (len(x.shape) in (2, 3) or x.shape[3:] in ((1,), (3,))):
        raise InputError(
            f"{x}: expected the shape (count, features), (count, height, width) or "
            f"(count, height, width, 1 or 3); received {x.shape}"
        )
    if math.prod(x.shape[1:3]) > FULL_SIZE_PIXELS:
        raise InputError(f"{x}: expected at most {FULL_SIZE_PIXELS:,} pixels in an example, received {x.shape}")
    x.check_size()
    if y:
        targets.check_header(y)
        if x.shape[0] != y.shape[0]:
            raise InputError(f"{x}: expected {y.shape[0]} rows, as in {y}; received {x.shape}")


def _targets(
    path: Path, xs: dict[str, Array], ys: dict[str, Array], task: str, request: Request
) -> tuple[tuple[str, ...], list[np.ndarray]]:
    """The class names, and each split's labels."""
    if task == REGRESSION:
        if not ys:
            raise InputError(f"{path}: expected targets for --task=regression, as y_train; received none")
        return (), targets.rows_of_numbers(list(ys.values()))
    columns = [np.broadcast_to(naming.UNLABELLED, x.shape[:1]) for x in xs.values()]
    with contextlib.suppress(*[InputError] if task == RECONSTRUCTION else []):  # Then labels only stratify the splits.
        if ys.keys() == xs.keys():
            columns = [targets.labels(y) for y in ys.values()]
    if task == CLASSIFICATION and not request.first_rules:
        advice = " different labels; they may be ids, or measurements for --task=regression"
        naming.check_class_count(max(len(np.unique(column)) for column in columns), path, advice)
    return naming.number_classes(columns)


def _has_sixteen_bits(array: Array) -> bool:
    return len(array.shape) > 2 and (array.dtype.kind, array.dtype.itemsize) == ("u", 2)


def _peaks(array: Array) -> np.ndarray:
    return np.concatenate([chunk.reshape(len(chunk), -1).max(axis=1) for chunk in array.chunks()])


def _reading_for(splits: Sequence[Array]) -> Reading:
    deep = [array for array in splits if _has_sixteen_bits(array)]
    if max((array.extremes[1] for array in deep), default=0) < 256:
        return Reading()
    names = (f"row {row} of {array}" for array in deep for row in range(array.shape[0]))
    return Reading.for_peaks(np.concatenate([_peaks(array) for array in deep]), names, str(deep[0]))


def _examples(array: Array, wanted: Shape, splits: list[Array], reading: Reading) -> Any:
    """Images get the same scale as those of the other `splits` of their type."""
    shape = (*array.shape, 1) if len(array.shape) == 3 else array.shape
    if not (np.abs(array.extremes) <= np.finfo(np.float32).max).all():
        raise InputError(f"{array}: expected finite numbers, received NaN or infinity")
    if len(shape) == 2:
        examples = storage.gather(array.chunks(), shape, np.float32)
    else:
        brightest = np.nanmax([other.extremes[1] for other in splits if other.dtype == array.dtype])
        examples = storage.gather(_eight_bits(array, _white(array, brightest, reading), reading, shape), shape)
    return pixels.fit_all(examples, wanted, str(array))


def _white(array: Array, brightest: float, reading: Reading) -> int:
    """Which of the usual ranges the pixels have."""
    low, high = array.extremes
    white = 1 if brightest < 2 else 2**reading.bits - 1 if _has_sixteen_bits(array) else 255
    if white > 255 and brightest < 256 and reading.bits == 16:
        raise InputError(f"{array}: uint16 up to {brightest:g} may be 8 bits or a dark 16; save it as uint8")
    if white > 1 and _has_sixteen_bits(array) and not reading.suits(int(brightest)):
        raise InputError(f"{array}: {reading.expected_peak}; received {brightest:g}")
    overshoots_one = white == 255 and high < 16 and any((chunk % 1).any() for chunk in array.chunks())
    if low < -ROUNDING or high > white + ROUNDING or overshoots_one:
        raise InputError(
            f"{array}: expected all pixels from 0 to 1 or all from 0 to 255, received {low:g} to {high:g}; "
            "clip them or, if they are standardised, undo that, since the model scales them itself"
        )
    if white != 255 or array.dtype.kind == "f":
        log.warning("%s: pixels from %g to %g are read as 8 bits, with %d as white.", array, low, high, white)
    return white


def _eight_bits(array: Array, white: int, reading: Reading, shape: Shape) -> Iterator[np.ndarray]:
    for chunk in array.chunks():
        if white > 255:
            chunk = reading.eight_bits(chunk)
        elif white == 1 or chunk.dtype != np.uint8:
            chunk = np.rint(chunk.astype(np.float32) * (255 / white))
        yield chunk.reshape(-1, *shape[1:])
