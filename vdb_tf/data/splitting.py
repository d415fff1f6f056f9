"""From the splits that a source happens to have to those that a run needs, with no example on both sides."""

import logging
from typing import NamedTuple

import numpy as np
import pandas as pd

from vdb_tf.data import near_copies
from vdb_tf.data.dataset import CLASSIFICATION, SPLITS, Dataset, Labelled, Split
from vdb_tf.data.naming import UNLABELLED
from vdb_tf.errors import InputError

TEST_FRACTION, MOST_TEST_EXAMPLES = 0.2, 10_000
MOST_SEARCHED_FOR_FOLDS = 50_000  # Examples, among which near copies are looked for

log = logging.getLogger(__name__)


class _Part(NamedTuple):
    """Examples with equal `groups` are copies of one another."""

    examples: Split
    groups: np.ndarray

    def where(self, chosen: np.ndarray) -> _Part:
        return _Part(self.examples.take(np.flatnonzero(chosen)), self.groups[chosen])


def divide(
    labelled: Labelled, validation_fraction: float = 0.0, first_rules: bool = False, published: bool = False
) -> Dataset:
    """Holds out a test split if there is none, and then a validation split if one is asked for.

    Copies are not looked for in a `published` set, nor heeded under `first_rules`, which `Request` explains.
    """
    name = labelled.name
    _check(labelled, validation_fraction)
    if labelled.columns:
        parts = {"train": _Part(labelled.splits["train"], kept_together(labelled.splits["train"]))}
    else:
        parts = _grouped(labelled.splits, not (published or first_rules))
    only_copies = _drop_copies(parts, name)
    if "test" not in parts:
        fraction = min(TEST_FRACTION, MOST_TEST_EXAMPLES / len(parts["train"].examples))
        parts["train"], parts["test"] = _hold_out(parts["train"], fraction, name, bool(labelled.columns))
        log.warning(
            "%s has no test split, so %d examples are held out as one: %.0f%%%s, whatever the seed.",
            *(name, len(parts["test"].examples), 100 * fraction, " of each class" * (len(labelled.class_names) > 1)),
        )
    if validation_fraction:
        parts["train"], parts["validation"] = _hold_out(
            parts["train"], validation_fraction, name, bool(labelled.columns)
        )
        log.info("%d training examples are held out for validation.", len(parts["validation"].examples))
    splits = {split: part.examples for split, part in parts.items()}
    passed_on = ("source", "class_names", "location", "task", "reading", "columns")
    given = {field: getattr(labelled, field) for field in passed_on}
    return Dataset(name, **splits, **given, only_copies=only_copies)  # type: ignore[arg-type]


def kept_together(examples: Split) -> np.ndarray:
    """A number for each example, which it shares with the rest of its group or, without groups, with equal ones."""
    if examples.groups is not None:
        return examples.groups
    return np.arange(len(examples)) if near_copies.repeats_by_chance(examples) else examples.contents


def folds_of(examples: Split, count: int, is_table: bool = False) -> np.ndarray:
    """A fold from 0 to `count` − 1 for each example. Classes are spread evenly, and groups and copies stay whole."""
    order, groups = examples.canonical_order, kept_together(examples)
    if groups is examples.contents and not is_table and len(examples) <= MOST_SEARCHED_FOR_FOLDS:
        (groups,) = near_copies.groups_in([examples])
    _, first, members = np.unique(groups[order], return_index=True, return_inverse=True)
    classes = examples.labels[order[first]] if examples.labels.ndim == 1 else np.zeros(len(first))
    folds = np.empty(len(examples), np.int64)
    folds[order] = (np.lexsort((first, classes)).argsort() % count)[members]
    return folds


def copies_of(known: list[Split], examples: Split) -> np.ndarray:
    """Which of the examples are copies or near copies of known ones."""
    *theirs, ours = near_copies.groups_in([*known, examples])
    return np.isin(ours, np.concatenate(theirs))


def _grouped(splits: dict[str, Split], look_for_copies: bool) -> dict[str, _Part]:
    names = [name for name in SPLITS if name in splits]
    if look_for_copies and not near_copies.repeats_by_chance(splits["train"]):
        groups = near_copies.groups_in([splits[name] for name in names])
    else:
        ends = np.cumsum([len(splits[name]) for name in names])
        groups = np.split(np.arange(ends[-1]), ends[:-1])
    return {name: _Part(splits[name], numbers) for name, numbers in zip(names, groups, strict=True)}


def _drop_copies(parts: dict[str, _Part], name: str) -> tuple[str, ...]:
    """Takes the copies of training examples out of the source's own splits. Gives the splits that hold nothing else."""
    only_copies = []
    for split in [split for split in parts if split != "train"]:
        copies = np.isin(parts[split].groups, parts["train"].groups)
        found = f"{name}: {copies.sum()} of its {split} examples are also in training, exactly or nearly"
        if copies.all():
            log.warning("%s, and it has no others, so no run can be scored on it.", found)
            only_copies.append(split)
        elif copies.any():
            log.warning("%s, so only the other %d are scored.", found, (~copies).sum())
            parts[split] = parts[split].where(~copies)
    return tuple(only_copies)


def _hold_out(part: _Part, fraction: float, name: str, table: bool) -> tuple[_Part, _Part]:
    """The rest, and that fraction of each class.

    The draw is seeded by the examples' content. So it doesn't depend on their order or on a run's seed. If it would
    part copies, whole groups of them are drawn instead.
    """
    labels, digests = part.examples.labels, part.examples.digests
    classes = labels if labels.ndim == 1 else np.zeros(len(labels), int)
    if part.examples.groups is not None:
        return _hold_out_groups(part, classes, fraction, name)
    if table and near_copies.repeats_by_chance(part.examples):
        digests = _told_apart(digests)
    held = _lowest(digests, classes, fraction)
    if not held.any():
        raise InputError(f"{name}: expected a class with two different examples, so that one can be held out")
    if np.isin(part.groups[held], part.groups[~held]).any():
        if (whole := _lowest_groups(digests, classes, part.groups, fraction)).any():
            log.info("%s: copies and near copies of an example are kept on one side of the split.", name)
            held = whole
        else:
            log.warning("%s: the examples of each class are all nearly alike, so some are held out as they are.", name)
    return part.where(~held), part.where(held)


def _hold_out_groups(part: _Part, classes: np.ndarray, fraction: float, name: str) -> tuple[_Part, _Part]:
    held = _lowest_groups(_told_apart(part.examples.digests ^ part.groups), classes, part.groups, fraction)
    if not held.any():
        raise InputError(f"{name}: expected a class that several groups have, so that a group can be held out")
    return part.where(~held), part.where(held)


def _told_apart(digests: np.ndarray) -> np.ndarray:
    """Keys that differ for equal rows, which are then drawn one by one."""
    repeat = pd.Series(digests).groupby(digests).cumcount().to_numpy(np.uint64)
    return pd.util.hash_array(digests + repeat)


def _lowest(keys: np.ndarray, classes: np.ndarray, fraction: float) -> np.ndarray:
    """That fraction of each class's different keys. Each class keeps one, and gives one if it has two."""
    held, order = np.zeros(len(keys), bool), np.argsort(classes)
    for rows in np.split(order, np.flatnonzero(np.diff(classes[order])) + 1):
        distinct, ranks = np.unique(keys[rows], return_inverse=True)
        held[rows] = ranks < min(max(1, round(fraction * len(distinct))), len(distinct) - 1)
    return held


def _lowest_groups(digests: np.ndarray, classes: np.ndarray, groups: np.ndarray, fraction: float) -> np.ndarray:
    """A group counts for the class of its first digest. Its key is their sum, which favours no size of group."""
    distinct = np.unique(digests, return_index=True)[1]
    numbers, first, members = np.unique(groups[distinct], return_index=True, return_inverse=True)
    keys = np.zeros(len(numbers), np.uint64)
    np.add.at(keys, members, digests[distinct])
    held = np.isin(groups, numbers[_lowest(keys, classes[distinct[first]], fraction)])
    return held & ~np.isin(groups, groups[~np.isin(classes, classes[~held])])  # No class may vanish from training.


def _check(labelled: Labelled, validation_fraction: float) -> None:
    if "train" not in labelled.splits:
        raise InputError(f"{labelled.name}: expected a training split, received only {', '.join(labelled.splits)}")
    if labelled.task == CLASSIFICATION:
        _check_classes(labelled)
    if validation_fraction and "validation" in labelled.splits:
        raise InputError(
            f"validation_fraction: expected 0, as {labelled.name} has its own validation split; "
            f"received {validation_fraction}"
        )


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
