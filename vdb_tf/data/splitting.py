"""From the splits that a source happens to have to those that a run needs."""

import dataclasses
import logging
from pathlib import Path

import numpy as np

from vdb_tf.data.dataset import Dataset, Split
from vdb_tf.data.naming import UNLABELLED
from vdb_tf.errors import InputError

TEST_FRACTION, MOST_TEST_EXAMPLES = 0.2, 10_000

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Labelled:
    """What a source holds. Examples that it doesn't divide into splits are all under "train"."""

    name: str
    source: str
    splits: dict[str, Split]
    class_names: tuple[str, ...]
    location: Path | None = None


def divide(labelled: Labelled, validation_fraction: float = 0.0, needs_labels: bool = True) -> Dataset:
    """Holds out a test split if there is none, and then a validation split if one is asked for."""
    name, splits = labelled.name, dict(labelled.splits)
    if "train" not in splits:
        raise InputError(f"{name}: expected a training split, received only {', '.join(splits)}")
    if needs_labels:
        _check_classes(labelled)
    if "test" not in splits:
        fraction = min(TEST_FRACTION, MOST_TEST_EXAMPLES / len(splits["train"]))
        splits["train"], splits["test"] = hold_out(splits["train"], fraction, name)
        log.warning(
            "%s has no test split, so %d examples are held out as one: %.0f%% of each class, whatever the seed.",
            *(name, len(splits["test"]), 100 * fraction),
        )
    if validation_fraction:
        if "validation" in splits:
            raise InputError(
                f"validation_fraction: expected 0, as {name} has its own validation split; "
                f"received {validation_fraction}"
            )
        splits["train"], splits["validation"] = hold_out(splits["train"], validation_fraction, name)
        log.info("%d training examples are held out for validation.", len(splits["validation"]))
    return Dataset(
        name,
        labelled.source,
        splits["train"],
        splits["test"],
        labelled.class_names,
        splits.get("validation"),
        labelled.location,
    )


def hold_out(examples: Split, fraction: float, name: str) -> tuple[Split, Split]:
    """The rest, and that fraction of each class.

    The draw is seeded by the examples' content. So it doesn't depend on their order or on a run's seed, and copies
    of one example land on the same side. Each class keeps an example, and gives one if it has two.
    """
    held = np.zeros(len(examples), bool)
    for label in np.unique(examples.labels):
        rows = np.flatnonzero(examples.labels == label)
        distinct, ranks = np.unique(examples.digests[rows], return_inverse=True)
        held[rows] = ranks < min(max(1, round(fraction * len(distinct))), len(distinct) - 1)
    if not held.any():
        raise InputError(f"{name}: expected a class with two different examples, so that one can be held out")
    return examples.take(np.flatnonzero(~held)), examples.take(np.flatnonzero(held))


def _check_classes(labelled: Labelled) -> None:
    name, class_names = labelled.name, labelled.class_names
    if class_names == (UNLABELLED,):
        raise InputError(f"{name}: expected labels, as y_train or as a sub-folder for each class; received none")
    taught = np.unique(labelled.splits["train"].labels)
    if len(taught) < 2:
        raise InputError(f"{name}: expected two or more classes to train on, received only {class_names[taught[0]]!r}")
    for split, examples in labelled.splits.items():
        if untaught := [repr(class_names[label]) for label in np.setdiff1d(examples.labels, taught)]:
            raise InputError(f"{name}: its {split} split has classes that training lacks: {', '.join(untaught[:10])}")
