"""Labelled arrays, and a fingerprint of them that ignores the order of the examples."""

import dataclasses
import functools
import hashlib
import json
from typing import Any

import numpy as np


@dataclasses.dataclass(frozen=True, eq=False)
class Split:
    """`images` are uint8 [count, height, width, channels]; `labels` are class indices, [count]."""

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
    """A training and a test split. `source` says in words where they were read from."""

    name: str
    source: str
    train: Split
    test: Split
    class_names: tuple[str, ...]

    @property
    def input_shape(self) -> tuple[int, ...]:
        return self.train.images.shape[1:]

    @functools.cached_property
    def fingerprint(self) -> str:
        sizes = [self.input_shape, len(self.train), len(self.test), self.class_names]
        digest = hashlib.sha256(json.dumps(sizes).encode())
        for split in self.splits.values():
            digest.update(np.sort(split.digests).tobytes())
        return digest.hexdigest()

    @property
    def splits(self) -> dict[str, Split]:
        return {"train": self.train, "test": self.test}

    def describe(self) -> dict[str, Any]:
        """What a run folder records of its data."""
        return {
            "source": self.source,
            "fingerprint": self.fingerprint,
            "input_shape": self.input_shape,
            "class_names": self.class_names,
            "train_examples": len(self.train),
            "test_examples": len(self.test),
        }
