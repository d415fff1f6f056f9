"""A folder of images, with a sub-folder for each class and perhaps one for each split above them."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from vdb_tf.data import image_files, naming
from vdb_tf.data.dataset import Split
from vdb_tf.data.pixels import Shape
from vdb_tf.data.splitting import Labelled
from vdb_tf.errors import InputError

# The last two can't be read, but they are photographs: naming them is better than leaving them out.
SUFFIXES = ".png .jpg .jpeg .jpe .jfif .bmp .gif .tif .tiff .webp .avif .pbm .pgm .ppm .heic .heif".split()  # noqa: SIM905
_LITTER = ("thumbs.db", "desktop.ini", "__macosx", "@eadir")

log = logging.getLogger(__name__)


def read_folder(root: Path, wanted: Shape) -> Labelled:
    paths = images_in(root)
    places = [path.relative_to(root).parts for path in paths]
    if all(len(place) == 1 for place in places):
        places = [(naming.UNLABELLED, *place) for place in places]
    # A folder called "train" that holds images itself is a class, as among vehicles.
    tops = {place[0] for place in places if len(place) > 2}
    has_splits = any(map(naming.split_named, tops)) or len(set(map(naming.split_mentioned, tops)) - {None}) > 1
    splits, classes = zip(*(_split_and_class(root, place, has_splits) for place in places), strict=True)
    class_names, (labels,) = naming.number_classes([np.array(classes)])
    examples = Split(image_files.read_images(lambda: paths, wanted, str(root)), labels)
    parts = {name: examples.take(np.flatnonzero(np.array(splits) == name)) for name in dict.fromkeys(splits)}
    return Labelled(str(root), "folder of images", parts, class_names, root.resolve())


def _split_and_class(root: Path, place: tuple[str, ...], has_splits: bool) -> tuple[str, str]:
    split, below = (naming.split_mentioned(place[0]), place[1:]) if has_splits else ("train", place)
    if split is None:
        raise InputError(f"{root}: expected every image under train, val or test; received {Path(*place)}")
    if len(below) < 2:
        raise InputError(f"{root}: expected every image in its class's sub-folder; received {Path(*place)}")
    return split, naming.printable(below[0])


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
