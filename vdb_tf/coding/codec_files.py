"""Compressing files with the model in a run folder. An output is written whole or not at all."""

import contextlib
import hashlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vdb_tf import cache, files, outputs
from vdb_tf.coding.codec import compress, decompress
from vdb_tf.coding.container import Container, OnProgress, WrongModelError, digest_of, quietly
from vdb_tf.data.idx import read_idx
from vdb_tf.errors import InputError
from vdb_tf.model import load_model
from vdb_tf.runs.folder import Run

Location = str | Path


class Sizes(NamedTuple):
    """What `compress_file` did: the numbers of `images` and `pixels`, and the bytes of the file and of `model.keras`.

    Each channel of a colour pixel counts as a pixel.
    """

    images: int
    pixels: int
    file_bytes: int
    model_bytes: int


def read_images(path: Location) -> np.ndarray:
    """The array in an `.npy` file or else an IDX file, in its own shape. An IDX file may be gzipped, as `.gz`."""
    path = Path(path).expanduser()
    return files.map_array(path) if path.suffix.lower() == ".npy" else read_idx(path)


def compress_file(
    checkpoint_dir: Location, input: Location, output: Location, on_progress: OnProgress = quietly
) -> Sizes:
    """Compresses a file of images without loss.

    Args:
        checkpoint_dir: The folder of an autoencoder's run.
        input: An `.npy` or IDX file of uint8 [N, height, width, channels]. A single channel needs no axis.
        output: The file to write.
        on_progress: Is called with the number of images that are done, and their number in all.
    """
    run, source = Run.trained(checkpoint_dir), existing(input)
    target = outputs.checked("output", output, outputs.starts_with(Container.MAGIC.decode()), [source])
    Container.check_size((images := read_images(source)).shape)
    model = load_model(run.model_path)
    with files.atomic(target) as partial:
        file_bytes = partial.write_bytes(compress(model, images, on_progress))
    return Sizes(len(model.checked(images)), images.size, file_bytes, run.model_path.stat().st_size)


def decompress_file(
    checkpoint_dir: Location, input: Location, output: Location, on_progress: OnProgress = quietly
) -> np.ndarray:
    """Restores the uint8 array that `compress_file` read, in the same shape, and returns it.

    Args:
        checkpoint_dir: The run that compressed the file. It may have been trained further meanwhile.
        input: The compressed file.
        output: The `.npy` file to write.
        on_progress: Is called with the number of images that are done, and their number in all.
    """
    run, source = Run.trained(checkpoint_dir), existing(input)
    content = Container.read(source)
    digest = Container.unpack(content).content_digest
    target = outputs.checked("output", output, lambda path: _is_decompressed(path, digest), [source])
    images = _decompress_with(run, content, on_progress)
    files.write_array(target, images)
    with contextlib.suppress(OSError):  # The images are safe, whether or not the cache can be written.
        cache.remember(_note_on(target), digest.hex())
    return images


def _decompress_with(run: Run, content: bytes, on_progress: OnProgress) -> np.ndarray:
    refusals = []
    for model_path in (run.model_path, *run.earlier_models):
        try:
            return decompress(load_model(model_path), content, on_progress)
        except WrongModelError as error:
            refusals.append(error)
    raise refusals[0]


def _is_decompressed(path: Path, digest: bytes) -> bool:
    """Whether a file holds the images with this digest, or those that were last decompressed to it.

    An `.npy` file can't say who wrote it, so the cache does.
    """
    try:
        images = files.map_array(path)
    except InputError:
        return False
    return images.dtype == np.uint8 and digest_of(images).hex() in (digest.hex(), cache.recall(_note_on(path)))


def _note_on(path: Path) -> Path:
    return files.cache_dir() / "decompressed" / hashlib.sha256(bytes(path.resolve())).hexdigest()


def existing(input: Location) -> Path:
    if not (source := Path(input).expanduser()).is_file():
        raise InputError(f"input: expected a file, received {source}")
    return source
