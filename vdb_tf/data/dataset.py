"""Labelled arrays, and a fingerprint of them that ignores the order of the examples."""

import dataclasses
import functools
import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from vdb_tf.data.columns import Column
from vdb_tf.data.reading import Reading

SPLITS = ("train", "validation", "test")
TASKS = CLASSIFICATION, REGRESSION, RECONSTRUCTION = "classification", "regression", "reconstruction"


@dataclasses.dataclass(frozen=True, eq=False)
class Split:
    """Examples with their labels. `len` gives their number, N, and `take(rows)` some of them.

    Attributes:
        images: uint8 pixels from 0 to 255, [N, height, width, channels], or float32 features, [N, features]. Those of
            a large set stay on disk until `np.asarray` is called on them, or on a part of them.
        labels: Class indices, [N], or for regression float64 targets, [N, outputs].
        groups: None, or a number for each example, [N]. Those with equal numbers, such as one patient's rows, stay on
            one side of every split.
    """

    images: np.ndarray
    labels: np.ndarray
    groups: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: np.ndarray) -> Split:
        return Split(self.images[rows], self.labels[rows], None if self.groups is None else self.groups[rows])

    @functools.cached_property
    def digests(self) -> np.ndarray:
        """64 bits for each example, from its pixels and its label."""
        real = self.labels.dtype.kind == "f" and self.labels.ndim == 2
        labels = (label.tobytes() if real else b"%d" % label for label in self.labels)
        return hashes(image.tobytes() + label for image, label in zip(self.images, labels, strict=True))

    @functools.cached_property
    def contents(self) -> np.ndarray:
        """64 bits for each example, from its pixels alone."""
        return hashes(image.tobytes() for image in self.images)

    @functools.cached_property
    def canonical_order(self) -> np.ndarray:
        """Rows in an order that looks random but is set by their content, whichever source they came from."""
        return np.argsort(self.digests, kind="stable")


@dataclasses.dataclass(frozen=True, eq=False)
class Dataset:
    """The splits of a run, as `load` gives them and `train` takes them.

    Attributes:
        name: What messages call it.
        source: What it was read from, in words.
        train: The examples to learn from.
        test: The examples to score on.
        class_names: The name of each class index. Empty for regression.
        validation: Further held-out examples, or None.
        location: The path of a user's own data.
        task: "classification", "regression" or "reconstruction".
        reading: How its image files became pixels.
        only_copies: The splits that hold nothing but what is trained on.
        columns: For a table, what each feature is.
    """

    name: str
    source: str
    train: Split
    test: Split
    class_names: tuple[str, ...]
    validation: Split | None = None
    location: Path | None = None
    task: str = CLASSIFICATION
    reading: Reading = dataclasses.field(default_factory=Reading)
    only_copies: tuple[str, ...] = ()
    columns: tuple[Column, ...] = ()

    @property
    def input_shape(self) -> tuple[int, ...]:
        """That of one example: (height, width, channels), or (features,)."""
        return self.train.images.shape[1:]

    @functools.cached_property
    def fingerprint(self) -> str:
        """A hash of the examples, their labels and their splits, whatever their order."""
        sizes = [self.input_shape, *map(len, self.splits.values()), self.class_names]
        sizes += [(each.name, each.kind, len(each.categories)) for each in self.columns]
        digest = hashlib.sha256(json.dumps(sizes).encode())
        for split in self.splits.values():
            digest.update(np.sort(split.digests if split.groups is None else split.digests ^ split.groups).tobytes())
        return digest.hexdigest()

    @property
    def splits(self) -> dict[str, Split]:
        return {name: split for name in SPLITS if (split := getattr(self, name)) is not None}

    def describe(self) -> dict[str, Any]:
        """What a run folder records of its data."""
        return {
            "source": self.source,
            "location": self.location and str(self.location),
            "fingerprint": self.fingerprint,
            "input_shape": self.input_shape,
            "class_names": self.class_names,
            **({"output_dim": self.train.labels.shape[1]} if self.task == REGRESSION else {}),
            **({"columns": list(map(dataclasses.asdict, self.columns))} if self.columns else {}),
            "reading": dataclasses.asdict(self.reading),
            **{f"{name}_examples": len(split) for name, split in self.splits.items()},
        }


@dataclasses.dataclass(frozen=True)
class Request:
    """What is asked of a source. What it leaves open of the shape, the task and the reading is set to suit the data.

    `class_names` are those that a trained model knows. `first_rules` asks for the very examples and splits that version
    1 of the reading gave, however poor, since a stored run is matched to its data by their fingerprint. The rest is for
    tables: `columns` are those that a trained model knows, and the others are the settings of those names.
    """

    shape: tuple[int, ...] = ()
    task: str | None = CLASSIFICATION
    reading: Reading | None = None
    class_names: tuple[str, ...] = ()
    first_rules: bool = False
    target: str = ""
    ignore: str = ""
    group: str = ""
    columns: tuple[Column, ...] = ()


@dataclasses.dataclass(frozen=True)
class Labelled:
    """What a source holds. Examples that it doesn't divide into splits are all under "train"."""

    name: str
    source: str
    splits: dict[str, Split]
    class_names: tuple[str, ...]
    location: Path | None = None
    task: str = CLASSIFICATION
    reading: Reading = dataclasses.field(default_factory=Reading)
    columns: tuple[Column, ...] = ()


def hashes(contents: Iterable[bytes]) -> np.ndarray:
    return np.fromiter((hashlib.sha256(content).digest()[:8] for content in contents), "S8").view("<u8")
