"""Labelled arrays, and a fingerprint of them that ignores the order of the examples."""

import dataclasses
import functools
import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

SPLITS = ("train", "validation", "test")


@dataclasses.dataclass(frozen=True, eq=False)
class Split:
    """`images` are uint8 [count, height, width, channels] or float32 [count, features]; `labels` are class indices.

    A large set's `images` are a `storage.Stored`, which stays on disk until `np.asarray` is called on a part of it.
    """

    images: np.ndarray
    labels: np.ndarray

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: np.ndarray) -> "Split":
        return Split(self.images[rows], self.labels[rows])

    @functools.cached_property
    def digests(self) -> np.ndarray:
        """64 bits for each example, from its pixels and its label."""
        hashes = (
            hashlib.sha256(image.tobytes() + b"%d" % label).digest()[:8]
            for image, label in zip(self.images, self.labels, strict=True)
        )
        return np.fromiter(hashes, "S8", len(self)).view("<u8")

    @functools.cached_property
    def canonical_order(self) -> np.ndarray:
        """Rows in an order that looks random but is set by their content, whichever source they came from."""
        return np.argsort(self.digests, kind="stable")


@dataclasses.dataclass(frozen=True, eq=False)
class Dataset:
    """The splits of a run. `source` says in words what they were read from, and `location` is a user's own path."""

    name: str
    source: str
    train: Split
    test: Split
    class_names: tuple[str, ...]
    validation: Split | None = None
    location: Path | None = None

    @property
    def input_shape(self) -> tuple[int, ...]:
        return self.train.images.shape[1:]

    @functools.cached_property
    def fingerprint(self) -> str:
        sizes = [self.input_shape, *map(len, self.splits.values()), self.class_names]
        digest = hashlib.sha256(json.dumps(sizes).encode())
        for split in self.splits.values():
            digest.update(np.sort(split.digests).tobytes())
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
            **{f"{name}_examples": len(split) for name, split in self.splits.items()},
        }
