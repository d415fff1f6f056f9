"""From the name or the path of a data set to its source."""

import functools
import hashlib
import logging
from pathlib import Path

import numpy as np

from vdb_tf import files
from vdb_tf.data import arrays, folders, pixels
from vdb_tf.data.dataset import Dataset, Split
from vdb_tf.data.pixels import Shape
from vdb_tf.data.publishers import PUBLISHERS
from vdb_tf.data.sample import read_sample
from vdb_tf.data.splitting import Labelled, divide
from vdb_tf.errors import InputError, VdbError
from vdb_tf.runs import checks
from vdb_tf.runs.settings import AUTOENCODER, Settings

SAMPLE = "mnist_sample"

log = logging.getLogger(__name__)


def load_for(settings: Settings, data_dir: str | Path | None = None) -> Dataset:
    """The data that a run with these settings is trained and scored on."""
    return load(
        settings.dataset,
        data_dir,
        image_size=settings.image_size,
        validation_fraction=settings.validation_fraction,
        needs_labels=settings.network != AUTOENCODER,
    )


def load(
    name: str | Path,
    data_dir: str | Path | None = None,
    *,
    image_size: int | None = None,
    validation_fraction: float = 0.0,
    needs_labels: bool = True,
) -> Dataset:
    """Reads a folder of images, an `.npz` file, the bundled sample, a publisher's files or TensorFlow Datasets' copy.

    With no test split, one is held out. `image_size` makes the images that many pixels high and wide.
    """
    wanted = () if image_size is None else (checks.integer("image_size", image_size, maximum=1024),) * 2
    checks.real("validation_fraction", validation_fraction, below=1)
    if path := path_of(name):
        return _own(path, _state_of(path), wanted, validation_fraction, needs_labels)
    return divide(read(name, data_dir, wanted), validation_fraction)


def path_of(name: str | Path) -> Path | None:
    """The user's own folder or file, if `name` means one. A folder called `mnist` has to be written `./mnist`."""
    if name == SAMPLE or name in PUBLISHERS:
        return None
    path = Path(name).expanduser()
    if path.exists():
        return path
    if (
        isinstance(name, Path)
        or name.startswith(("/", ".", "~"))
        or name.lower().endswith(("/", ".npz", *folders.SUFFIXES))
    ):
        raise InputError(f"{name} does not exist")
    return None


def read(name: str | Path, data_dir: str | Path | None, wanted: Shape) -> Labelled:
    """Whatever splits the source has, with examples of the shape that `pixels.fit_all` makes of `wanted`."""
    if (path := path_of(name)) is None:
        return _read_named(str(name), files.data_dir(data_dir), wanted)
    if path.is_dir():
        return folders.read_folder(path, wanted)
    if path.suffix.lower() != ".npz":
        raise InputError(f"dataset: expected a folder or an .npz file, received {path}")
    return arrays.read_npz(path, wanted)


@functools.lru_cache(maxsize=1)
def _own(path: Path, state: bytes, wanted: Shape, validation_fraction: float, needs_labels: bool) -> Dataset:
    """Kept while the files stay as they are, since choosing defaults and each run of a sweep all ask for it."""
    dataset = divide(read(path, None, wanted), validation_fraction, needs_labels)
    for name, split in dataset.splits.items():
        if name != "train" and (copies := np.isin(split.digests, dataset.train.digests).sum()):
            log.warning(
                "%s: %d of its %s examples are also in training, which flatters the scores.", path, copies, name
            )
    return dataset


def _state_of(path: Path) -> bytes:
    digest = hashlib.sha256()
    for leaf in folders.leaves(path) if path.is_dir() else [path]:
        status = leaf.stat()
        digest.update(
            repr((leaf.absolute(), status.st_ino, status.st_size, status.st_ctime_ns, status.st_mtime_ns)).encode()
        )
    return digest.digest()


def _read_named(name: str, data_dir: Path, wanted: Shape) -> Labelled:
    publisher = PUBLISHERS.get(name)
    if Path(name).is_dir() and Path.cwd() != data_dir.resolve():
        log.warning("%s means the public data set. For the folder of that name, write ./%s", name, name)
    if dataset := read_sample() if name == SAMPLE else publisher and publisher.read(data_dir):
        splits = {
            key: Split(pixels.fit_all(split.images, wanted, f"{name}'s {key} split"), split.labels)
            for key, split in dataset.splits.items()
        }
        return Labelled(name, dataset.source, splits, dataset.class_names)

    from vdb_tf.data import catalogue  # Slow: it imports TensorFlow.

    try:
        return catalogue.read_tfds(name, data_dir, wanted)
    except catalogue.UnreachableError as error:
        needed = publisher.files if publisher else "a copy prepared by TensorFlow Datasets"
        raise VdbError(
            f"{error}. Put {needed} in {data_dir} (or in --data_dir), or try --dataset={SAMPLE}, which works offline"
        ) from error
