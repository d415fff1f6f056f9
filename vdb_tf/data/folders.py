"""A folder of images, with a sub-folder for each class and perhaps one for each split above them."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from vdb_tf.data import image_files, layouts, naming
from vdb_tf.data.dataset import CLASSIFICATION, Labelled, Request, Split
from vdb_tf.errors import InputError

# The last two can't be read, but they are photographs: naming them is better than leaving them out.
SUFFIXES = ".png .jpg .jpeg .jpe .jfif .bmp .gif .tif .tiff .webp .avif .pbm .pgm .ppm .heic .heif".split()  # noqa: SIM905
_LITTER = ("thumbs.db", "desktop.ini", "__macosx", "@eadir")

log = logging.getLogger(__name__)


def read_folder(root: Path, request: Request) -> Labelled:
    places = layouts.arrange(root, images_in(root), request)
    splits, classes = map(np.array, zip(*places.values(), strict=True))
    class_names, (labels,) = naming.number_classes([classes])
    task = request.task or CLASSIFICATION
    if task == CLASSIFICATION and not request.first_rules:
        naming.check_class_count(len(class_names), root)
    images, reading = image_files.read_images(places.keys, request, str(root))
    parts = {
        name: Split(images, labels).take(np.flatnonzero(splits == name)) for name in dict.fromkeys(splits.tolist())
    }
    return Labelled(str(root), "folder of images", parts, class_names, root.resolve(), task, reading)


def images_in(root: Path) -> list[Path]:
    """The images at any depth. Anything else is mentioned, unless it is hidden or a file manager's litter."""
    found = list(leaves(root))
    others = [path for path in found if path.suffix.lower() not in SUFFIXES or path.is_dir()]
    if len(others) == len(found):
        raise InputError(f"{root}: expected image files, such as .png or .jpg; received none")
    if others:
        named = ", ".join(str(path.relative_to(root)) for path in others[:3]) + (", ..." if others[3:] else "")
        log.warning("%s: left out %d files or folders that hold no examples: %s", root, len(others), named)
    return sorted(set(found) - set(others), key=lambda path: naming.natural_order(str(path)))


def leaves(folder: Path) -> Iterator[Path]:
    """The files below a folder. An empty folder stands for itself, as does a run folder, whose figures aren't data."""
    with os.scandir(folder) as listing:
        entries = {e.name: e for e in listing if not e.name.startswith(".") and e.name.lower() not in _LITTER}
    if not entries or entries.keys() >= {"config.json", "history.csv"}:
        yield folder
        return
    for _, entry in sorted(entries.items()):
        yield from leaves(Path(entry)) if entry.is_dir() else [Path(entry)]
