"""Compressing files with the model in a run folder. An output is written whole or not at all."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from vdb_tf import files
from vdb_tf.coding.chain import OnProgress
from vdb_tf.coding.codec import WrongModelError, compress, decompress, quietly
from vdb_tf.data.idx import read_idx
from vdb_tf.errors import InputError
from vdb_tf.model import load_model
from vdb_tf.runs.folder import Run
from vdb_tf.training import earlier_models

Location = str | Path


class Sizes(NamedTuple):
    """What `compress_file` did. Each channel of a colour pixel counts as a pixel."""

    images: int
    pixels: int
    file_bytes: int
    model_bytes: int


def read_images(path: Location) -> np.ndarray:
    """The array in an `.npy` file, or else in an IDX file, which is gzipped if its name ends in `.gz`."""
    path = Path(path).expanduser()
    if path.suffix.lower() != ".npy":
        return read_idx(path)
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        raise InputError(f"{path}: expected an .npy file of uint8 images, but {error}") from error


def compress_file(
    checkpoint_dir: Location, input: Location, output: Location, on_progress: OnProgress = quietly
) -> Sizes:
    """Codes the images in an `.npy` or IDX file."""
    run, (source, target) = Run.trained(checkpoint_dir), _paths(input, output)
    images, model = read_images(source), load_model(run.model_path)
    with files.atomic(target) as partial:
        file_bytes = partial.write_bytes(compress(model, images, on_progress))
    return Sizes(len(model.checked(images)), images.size, file_bytes, run.model_path.stat().st_size)


def decompress_file(
    checkpoint_dir: Location, input: Location, output: Location, on_progress: OnProgress = quietly
) -> np.ndarray:
    """Writes the images as an `.npy` file, and returns them. The run may have been trained further meanwhile."""
    run, (source, target) = Run.trained(checkpoint_dir), _paths(input, output)
    content, refusals = source.read_bytes(), []
    for model_path in (run.model_path, *earlier_models.of(run)):
        try:
            images = decompress(load_model(model_path), content, on_progress)
        except WrongModelError as error:
            refusals.append(error)
            continue
        files.write_array(target, images)
        return images
    raise refusals[0]


def _paths(input: Location, output: Location) -> tuple[Path, Path]:
    source, target = Path(input).expanduser(), Path(output).expanduser()
    if not source.is_file():
        raise InputError(f"input: expected a file, received {source}")
    if target.exists() and (not target.is_file() or target.samefile(source)):
        raise InputError(f"output: expected the name of a file other than the input, received {target}")
    return source, target
