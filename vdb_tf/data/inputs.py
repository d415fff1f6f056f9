"""Inputs for a trained model, which need no labels."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from vdb_tf.data import arrays, folders, image_files, naming, sources
from vdb_tf.data.dataset import RECONSTRUCTION, SPLITS, Request
from vdb_tf.data.pixels import Shape
from vdb_tf.data.reading import Reading


class Inputs(NamedTuple):
    """`names` says where each example came from: a file, or a row such as `digits.npz:x_test[7]`."""

    names: Sequence[str]
    images: Any


def read_inputs(
    source: str | Path, shape: Shape, data_dir: str | Path | None = None, *, reading: Reading | None = None
) -> Inputs:
    """An image file, a folder of them, an `.npz` file, or a named data set's test split, fitted to `shape`.

    `reading` is that of the model's training data.
    """
    path, request = sources.path_of(source), Request(shape, RECONSTRUCTION, reading or Reading())
    if path is None:
        splits = sources.read(source, data_dir, request).splits
        part = next(name for name in reversed(SPLITS) if name in splits)
        images = splits[part].images
    elif path.suffix.lower() == ".npz":
        part, images = arrays.read_unlabelled(path, request)
    else:
        paths = folders.images_in(path) if path.is_dir() else [path]
        images, _ = image_files.read_images(lambda: paths, request, str(path))
        return Inputs(list(map(naming.printable, paths)), images)
    return Inputs([f"{naming.printable(source)}:{part}[{row}]" for row in range(len(images))], images)
