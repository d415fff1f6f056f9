"""Inputs for a trained model, which need no labels."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from vdb_tf.data import arrays, folders, image_files, naming, sources
from vdb_tf.data.dataset import SPLITS
from vdb_tf.data.pixels import Shape


class Inputs(NamedTuple):
    """`names` says where each example came from: a file, or a row such as `digits.npz:x_test[7]`."""

    names: Sequence[str]
    images: Any


def read_inputs(source: str | Path, shape: Shape, data_dir: str | Path | None = None) -> Inputs:
    """An image file, a folder of them, an `.npz` file, or a named data set's test split, fitted to `shape`."""
    path = sources.path_of(source)
    if path is None:
        splits = sources.read(source, data_dir, shape).splits
        part = next(name for name in reversed(SPLITS) if name in splits)
        images = splits[part].images
    elif path.suffix.lower() == ".npz":
        part, images = arrays.read_unlabelled(path, shape)
    else:
        paths = folders.images_in(path) if path.is_dir() else [path]
        return Inputs(list(map(naming.printable, paths)), image_files.read_images(lambda: paths, shape, str(path)))
    return Inputs([f"{naming.printable(source)}:{part}[{row}]" for row in range(len(images))], images)
