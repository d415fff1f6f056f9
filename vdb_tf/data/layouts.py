"""Which split and which class an image belongs to, by the folders that it lies in."""

import collections
import logging
import re
from pathlib import Path

from vdb_tf.data import naming
from vdb_tf.data.dataset import RECONSTRUCTION, Request
from vdb_tf.data.naming import UNLABELLED
from vdb_tf.errors import InputError

Folders = dict[Path, tuple[str, ...]]  # Each image, and the folders that lead to it

# What people call the one folder that they put unlabelled images in
_NO_CLASS = re.compile(r"unknown|unlabell?ed|no[ _-]?labels?|all([ _-]?classes)?|images?|imgs?|data", re.IGNORECASE)

log = logging.getLogger(__name__)


def arrange(root: Path, paths: list[Path], request: Request) -> dict[Path, tuple[str, str]]:
    """The split and the class of each image that is to be used, in the order of `paths`."""
    folders = {path: tuple(map(naming.printable, path.relative_to(root).parts[:-1])) for path in paths}
    if not request.first_rules:
        folders = _unwrapped(folders, request.class_names)
    if not any(folders.values()):
        return dict.fromkeys(paths, ("train", UNLABELLED))
    if not _has_splits(folders, request):
        tops = {"train": folders}
    elif request.first_rules:
        tops = _by_top(folders)
    else:
        tops = _with_labels(root, _without_wrappers(_by_top(folders)), request)
    _refuse(root, "under train, val or test", [p for top in tops if not naming.split_mentioned(top) for p in tops[top]])
    _refuse(root, "in its class's sub-folder", [p for some in tops.values() for p in some if not some[p]])
    splits = {top: naming.split_mentioned(top) or "" for top in tops}
    places = {path: (splits[top], below[0]) for top, some in tops.items() for path, below in some.items()}
    return {path: places[path] for path in paths if path in places}


def _unwrapped(folders: Folders, class_names: tuple[str, ...]) -> Folders:
    """Without the outer folders that unzipping leaves, which hold nothing but other folders."""
    while (outer := _only_top(folders)) and outer not in class_names and min(map(len, folders.values())) > 1:
        if naming.split_named(outer) and not _has_splits(_below(folders), Request()):
            break  # It is the one split.
        folders = _below(folders)
    return folders


def _has_splits(folders: Folders, request: Request) -> bool:
    deep = {names[0] for names in folders.values() if len(names) > 1}
    if any(map(naming.split_named, deep)) or len(set(map(naming.split_mentioned, deep)) - {None}) > 1:
        return True
    # Among other folders, one called "train" that holds images itself is a class, as among vehicles.
    tops = {names[0] for names in folders.values() if names}
    splits = {naming.split_mentioned(top) for top in tops}
    are_classes = request.first_rules or tops <= set(request.class_names)
    return not are_classes and None not in splits and "train" in splits and len(splits) > 1


def _without_wrappers(tops: dict[str, Folders]) -> dict[str, Folders]:
    """As in training_set/training_set/cats, or in train/images/cats beside test/images/cats."""
    trained = {
        path: names for top in tops if naming.split_mentioned(top) == "train" for path, names in tops[top].items()
    }
    common = _only_top(trained) if trained and min(map(len, trained.values())) > 1 else None
    bare = {}
    for top, folders in tops.items():
        while (inner := _only_top(folders)) and (inner in (top, common) or _same_split(inner, top)):
            folders = _below(folders)
        bare[top] = folders
    return bare


def _same_split(first: str, second: str) -> bool:
    return naming.split_mentioned(first) == (naming.split_mentioned(second) or "")


def _with_labels(root: Path, tops: dict[str, Folders], request: Request) -> dict[str, Folders]:
    """Leaves out a folder with no classes, such as a competition's test/, unless labels are needless or all missing."""
    trained = [names for top in tops if naming.split_mentioned(top) == "train" for names in tops[top].values()]
    classes = {names[0] for names in trained if names} | set(request.class_names)
    labelled = {}
    for top, folders in tops.items():
        inner = _only_top(folders)
        if not top or (any(folders.values()) and not (inner and inner not in classes and _NO_CLASS.fullmatch(inner))):
            labelled[top] = folders
        elif (split := naming.split_mentioned(top)) and (
            request.task == RECONSTRUCTION or split == "train" or not any(trained)
        ):
            labelled[top] = dict.fromkeys(folders, (UNLABELLED,))
        else:
            log.warning("%s: left out the %d images in %s, which have no labels.", root, len(folders), top)
    return labelled


def _by_top(folders: Folders) -> dict[str, Folders]:
    tops: dict[str, Folders] = collections.defaultdict(dict)
    for path, names in folders.items():
        tops[names[0] if names else ""][path] = names[1:]
    return tops


def _only_top(folders: Folders) -> str | None:
    tops = {names[0] if names else None for names in folders.values()}
    return tops.pop() if len(tops) == 1 else None


def _below(folders: Folders) -> Folders:
    return {path: names[1:] for path, names in folders.items()}


def _refuse(root: Path, where: str, misplaced: list[Path]) -> None:
    """Names each file, or its folder if that holds many."""
    counts = collections.Counter(path.parent for path in misplaced)
    named = ((path.with_name("*") if counts[path.parent] > 20 else path).relative_to(root) for path in misplaced)
    if misplaced:
        received = ", ".join(dict.fromkeys(map(naming.printable, named)))
        raise InputError(f"{root}: expected every image {where}; received {received}")
