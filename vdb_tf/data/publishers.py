"""MNIST, Fashion-MNIST and CIFAR-10 from their publishers' files, packed or not. Nothing is written beside them."""

import dataclasses
import functools
import gzip
import tarfile
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np

from vdb_tf.data.dataset import Dataset, Split
from vdb_tf.data.idx import read_idx
from vdb_tf.errors import InputError

DIGITS = tuple("0123456789")
CIFAR10_CLASSES = ("airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck")
GARMENTS = ("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat", "Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot")

_MNIST_FILES = [f"{split}-{part}-ubyte" for split in ("train", "t10k") for part in ("images-idx3", "labels-idx1")]
_CIFAR10_FOLDER, _CIFAR10_ARCHIVE = "cifar-10-batches-bin", "cifar-10-binary.tar.gz"
_CIFAR10_FILES = [*(f"data_batch_{number}.bin" for number in range(1, 6)), "test_batch.bin"]
_CIFAR10_RECORD = np.dtype([("label", np.uint8), ("planes", np.uint8, (3, 32, 32))])


@dataclasses.dataclass(frozen=True)
class Publisher:
    """`read(data_dir)` gives None if none of the files is there. `files` names them, for a message."""

    read: Callable[[Path], Dataset | None]
    files: str


def _like_mnist(dataset: str, class_names: tuple[str, ...]) -> Publisher:
    files = ", ".join(f"{dataset}/{name}.gz" for name in _MNIST_FILES)
    return Publisher(functools.partial(_read_mnist, dataset, class_names), files)


def _read_mnist(dataset: str, class_names: tuple[str, ...], data_dir: Path) -> Dataset | None:
    folder = data_dir / dataset
    paths = [folder / name if (folder / name).is_file() else folder / f"{name}.gz" for name in _MNIST_FILES]
    missing = [path.name for path in paths if not path.exists()]
    if len(missing) == len(paths):
        return None
    if missing:
        raise InputError(f"{folder} lacks {', '.join(missing)}")
    return Dataset(dataset, "publisher's files", _mnist_split(*paths[:2]), _mnist_split(*paths[2:]), class_names)


def _mnist_split(images_path: Path, labels_path: Path) -> Split:
    images, labels = read_idx(images_path), read_idx(labels_path)
    if images.shape[1:] != (28, 28) or labels.shape != images.shape[:1] or not labels.size:
        raise InputError(
            f"{images_path} and {labels_path.name}: expected 28 x 28 images and a label for each, "
            f"received the shapes {images.shape} and {labels.shape}"
        )
    return Split(images[..., None], _ten_classes(labels, labels_path))


def _read_cifar10(data_dir: Path) -> Dataset | None:
    if (origin := data_dir / _CIFAR10_FOLDER).is_dir():
        contents = {path.name: path.read_bytes() for path in origin.glob("*.bin")}
    elif (origin := data_dir / _CIFAR10_ARCHIVE).is_file():
        contents = _archived_files(origin)
    else:
        return None
    if missing := [name for name in _CIFAR10_FILES if name not in contents]:
        raise InputError(f"{origin} lacks {', '.join(missing)}")
    size = max(len(contents[name]) for name in _CIFAR10_FILES)
    *train, test = (_cifar10_batch(contents[name], size, origin / name) for name in _CIFAR10_FILES)
    joined = Split(np.concatenate([s.images for s in train]), np.concatenate([s.labels for s in train]))
    return Dataset("cifar10", "publisher's files", joined, test, CIFAR10_CLASSES)


def _archived_files(path: Path) -> dict[str, bytes]:
    try:
        with tarfile.open(path) as archive:
            return {Path(m.name).name: file.read() for m in archive if m.isfile() and (file := archive.extractfile(m))}
    except (tarfile.TarError, gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is damaged: {error}") from error


def _cifar10_batch(content: bytes, size: int, path: Path) -> Split:
    if not content or len(content) != size or size % _CIFAR10_RECORD.itemsize:
        raise InputError(
            f"{path} is damaged: expected six batches of one size, in records of {_CIFAR10_RECORD.itemsize} bytes; "
            f"this one has {len(content)} bytes, and the largest {size}"
        )
    records = np.frombuffer(content, _CIFAR10_RECORD)
    return Split(np.ascontiguousarray(records["planes"].transpose(0, 2, 3, 1)), _ten_classes(records["label"], path))


def _ten_classes(labels: np.ndarray, path: Path) -> np.ndarray:
    if labels.max() > 9:
        raise InputError(f"{path} is damaged: expected labels from 0 to 9, received {labels.max()}")
    return labels.astype(np.int64)


PUBLISHERS = {
    "mnist": _like_mnist("mnist", DIGITS),
    "fashion_mnist": _like_mnist("fashion_mnist", GARMENTS),
    "cifar10": Publisher(_read_cifar10, f"{_CIFAR10_ARCHIVE} or {_CIFAR10_FOLDER}/"),
}
