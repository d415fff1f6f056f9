"""An `.npz` file of images or feature vectors. It is read a chunk at a time, so it may be larger than memory."""

import contextlib
import functools
import logging
import math
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from vdb_tf.data import naming, pixels, storage
from vdb_tf.data.dataset import SPLITS, Split
from vdb_tf.data.image_files import MOST_PIXELS
from vdb_tf.data.pixels import Shape
from vdb_tf.data.splitting import Labelled
from vdb_tf.errors import InputError

ROUNDING = 1e-3  # How far floating-point pixels may stray from their range.

log = logging.getLogger(__name__)


def read_npz(path: Path, wanted: Shape) -> Labelled:
    with _opened(path) as arrays:
        keys = {(key[:2].lower(), naming.split_named(key[2:])): key for key in arrays}
        splits = [split for split in SPLITS if ("x_", split) in keys or ("y_", split) in keys]
        pairs = [(keys.get(("x_", split), ""), keys.get(("y_", split), "")) for split in splits]
        if not pairs or not all(x for x, _ in pairs) or len({bool(y) for _, y in pairs}) > 1:
            raise InputError(
                f"{path}: expected x_train with y_train, and perhaps x_test with y_test; received {', '.join(arrays)}"
            )
        if others := sorted(set(arrays).difference(*pairs)):
            log.warning("%s: left out the arrays %s.", path, ", ".join(others))
        class_names, labels = naming.number_classes(
            [_labels(arrays[y]) if y else np.full(arrays[x].shape[:1], naming.UNLABELLED) for x, y in pairs]
        )
        parts = {}
        for split, (x, y), column in zip(splits, pairs, labels, strict=True):
            if arrays[x].shape[:1] != column.shape:
                raise InputError(f"{arrays[x]}: expected {len(column)} rows, as in {y}; received {arrays[x].shape}")
            parts[split] = Split(_examples(arrays[x], wanted, [arrays[other] for other, _ in pairs]), column)
            wanted = parts[split].images.shape[1:]
    return Labelled(str(path), ".npz file", parts, class_names, path.resolve())


def read_unlabelled(path: Path, wanted: Shape) -> tuple[str, Any]:
    """The name and the examples of the array `x`, or else `x_test`, or else the only one that isn't labels."""
    with _opened(path) as arrays:
        keys = [key for key in arrays if key.lower().partition("_")[0] not in ("y", "label", "labels")]
        chosen = next(([key] for name in ("x", "x_test") for key in keys if key.lower() == name), keys)
        if len(chosen) != 1:
            raise InputError(f"{path}: expected one array, or one called x or x_test; received {', '.join(arrays)}")
        if len(keys) > 1:
            log.warning("%s: only %s is used.", path, chosen[0])
        return chosen[0], _examples(arrays[chosen[0]], wanted, [arrays[chosen[0]]])


class _Array:
    """One array of the file, of which only the header has been read."""

    def __init__(self, member: zipfile.Path) -> None:
        self._member = member
        with member.open("rb") as file:
            np.lib.format.read_magic(file)
            self.shape, self._by_column, self.dtype = np.lib.format.read_array_header_1_0(file)
            self._start = file.tell()

    def __str__(self) -> str:
        return f"{self._member.stem} in {self._member.root.filename}"

    @functools.cached_property
    def extremes(self) -> tuple[float, float]:
        each = np.array([(chunk.min(), chunk.max()) for chunk in self.chunks()], np.float64)
        return each.min(), each.max()

    def whole(self) -> np.ndarray:
        with self._member.open("rb") as file:
            return np.lib.format.read_array(file, allow_pickle=False)

    def chunks(self) -> Iterator[np.ndarray]:
        if self._by_column:  # No example is in one piece.
            yield from storage.chunks_of(self.whole())
            return
        size = storage.rows_per_chunk(self.shape, self.dtype)
        with self._member.open("rb") as file:
            file.seek(self._start)
            for start in range(0, self.shape[0], size):
                shape = (min(size, self.shape[0] - start), *self.shape[1:])
                yield np.frombuffer(file.read(math.prod(shape) * self.dtype.itemsize), self.dtype).reshape(shape)


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[dict[str, _Array]]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield {member.stem: _Array(member) for member in zipfile.Path(archive).iterdir()}
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError) as error:
        raise InputError(f"{path} can't be read as an .npz file: {error}") from error


def _labels(array: _Array) -> np.ndarray:
    if array.dtype.kind not in "biufSU":
        raise InputError(f"{array}: expected numbers or text, received {array.dtype}s; save it with .astype(str)")
    values = array.whole()
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    elif values.ndim == 2 and np.isin(values, (0, 1)).all() and (values.sum(axis=1) == 1).all():
        values = values.argmax(axis=1)
    if values.ndim != 1:
        raise InputError(f"{array}: expected a label or a one-hot row for each example, received {array.shape}")
    if values.dtype.kind == "f":
        if (odd := values[~np.isfinite(values) | (values != values.round())]).size:
            raise InputError(f"{array}: expected whole numbers or text as labels, received {odd[0]}")
        return values.astype(np.int64)
    return np.strings.decode(values, "utf-8") if values.dtype.kind == "S" else values


def _examples(array: _Array, wanted: Shape, splits: list[_Array]) -> Any:
    """Images get the same scale as those of the other `splits` of their type."""
    shape = (*array.shape, 1) if len(array.shape) == 3 else array.shape
    if array.dtype.kind not in "biuf":
        raise InputError(f"{array}: expected numbers, received {array.dtype}")
    if 0 in shape or not (len(shape) == 2 or shape[3:] in ((1,), (3,))):
        raise InputError(
            f"{array}: expected the shape (count, features), (count, height, width) or "
            f"(count, height, width, 1 or 3); received {array.shape}"
        )
    if math.prod(shape[1:3]) > MOST_PIXELS:
        raise InputError(f"{array}: expected at most {MOST_PIXELS:,} pixels in an example, received {array.shape}")
    if not (np.abs(array.extremes) <= np.finfo(np.float32).max).all():
        raise InputError(f"{array}: expected finite numbers, received NaN or infinity")
    if len(shape) == 2:
        examples = storage.gather(array.chunks(), shape, np.float32)
    else:
        alike = [other for other in splits if other.dtype == array.dtype and 0 not in other.shape]
        white = _white(array, np.nanmax([other.extremes[1] for other in alike]))
        examples = storage.gather(_eight_bits(array, white, shape), shape)
    return pixels.fit_all(examples, wanted, str(array))


def _white(array: _Array, brightest: float) -> int:
    """Which of the usual ranges the pixels have."""
    low, high = array.extremes
    white = 1 if brightest < 2 else 65_535 if array.dtype == np.uint16 else 255
    if white == 65_535 and brightest < 256:
        raise InputError(f"{array}: uint16 up to {brightest:g} may be 8 bits or a dark 16; save it as uint8")
    overshoots_one = white == 255 and high < 16 and any((chunk % 1).any() for chunk in array.chunks())
    if low < -ROUNDING or high > white + ROUNDING or overshoots_one:
        raise InputError(
            f"{array}: expected all pixels from 0 to 1 or all from 0 to 255, received {low:g} to {high:g}; "
            "clip them or, if they are standardised, undo that, since the model scales them itself"
        )
    if white != 255 or array.dtype.kind == "f":
        log.warning("%s: pixels from %g to %g are read as 8 bits, with %d as white.", array, low, high, white)
    return white


def _eight_bits(array: _Array, white: int, shape: Shape) -> Iterator[np.ndarray]:
    for chunk in array.chunks():
        if white == 65_535:
            chunk = chunk >> 8
        elif white == 1 or chunk.dtype != np.uint8:
            chunk = np.rint(chunk.astype(np.float32) * (255 / white))
        yield chunk.reshape(-1, *shape[1:])
