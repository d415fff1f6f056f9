"""The names that people give to splits and to classes."""

import os
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from vdb_tf.errors import InputError

UNLABELLED = "(no label)"  # The one class of data that has none.
MOST_CLASSES = 5_000  # The confusion matrix grows as its square.

_SPELLINGS = {
    "train": "train(ing)?",
    "validation": "val(id(ate|ation|ating)?)?|dev(elopment)?|eval(uation)?",
    "test": "test(ing)?",
}
_ROLES = {"y": "ys?|labels?|lbls?|targets?", "x": "xs?|images?|imgs?|features?|inputs?|data"}


def split_named(name: str) -> str | None:
    """Which of train, validation and test a name such as `Valid` or `training_set` means, if any."""
    for split, spelling in _SPELLINGS.items():
        if re.fullmatch(f"({spelling})[ _-]?(set|data|images)?", name, re.IGNORECASE):
            return split
    return None


def split_mentioned(name: str) -> str | None:
    """The same for a name that says more, such as `seg_train` or `val2017`."""
    splits = {split_named(word) for word in re.findall("[A-Z]?[a-z]+|[A-Z]+", name)} - {None}
    return split_named(name) or (splits.pop() if len(splits) == 1 else None)


def array_named(key: str) -> tuple[str, str | None] | None:
    """Whether a key such as `x_train`, `trainY` or `val_images` means "x" or "y", and of which split if it says."""
    for role, spelling in _ROLES.items():
        if re.fullmatch(spelling, key, re.IGNORECASE):
            return role, None
        for pattern in (f"(?:{spelling})[ _.-]?(.+)", f"(.+?)[ _.-]?(?:{spelling})"):
            if (match := re.fullmatch(pattern, key, re.IGNORECASE)) and (split := split_named(match[1])):
                return role, split
    return None


def check_class_count(count: int, origin: object, advice: str = "") -> None:
    if count > MOST_CLASSES:
        raise InputError(f"{origin}: expected at most {MOST_CLASSES:,} classes, received {count:,}{advice}")


def printable(name: str | Path) -> str:
    """A file's name, with any bytes that aren't UTF-8 written out as escapes."""
    return os.fsencode(name).decode(errors="backslashreplace")


def number_classes(columns: Sequence[np.ndarray]) -> tuple[tuple[str, ...], list[np.ndarray]]:
    """The class names in order, and each column of labels as indices into them."""
    distinct = [np.unique(column, return_inverse=True) for column in columns]
    # macOS and Linux spell an accented letter in different ways.
    named = [[unicodedata.normalize("NFC", str(value)) for value in values] for values, _ in distinct]
    class_names = tuple(sorted({name for names in named for name in names}, key=natural_order))
    index = {name: number for number, name in enumerate(class_names)}
    return class_names, [
        np.array([index[name] for name in names], np.int64)[rows]
        for names, (_, rows) in zip(named, distinct, strict=True)
    ]


def natural_order(name: str) -> tuple[list[Any], str]:
    """A key that puts `2` before `10`."""
    parts = re.split(r"([0-9]+)", name)
    return [int(part) if position % 2 else part for position, part in enumerate(parts)], name
