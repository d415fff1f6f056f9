"""Image classification sets from TensorFlow Datasets, already prepared or downloaded."""

import io
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np
import requests
import tensorflow_datasets as tfds

from vdb_tf.data import image_files, naming, pixels, storage
from vdb_tf.data.dataset import Split
from vdb_tf.data.pixels import Shape
from vdb_tf.data.splitting import Labelled
from vdb_tf.errors import InputError, VdbError

TIMEOUT_SECONDS = 8
UNLABELLED = -1

log = logging.getLogger(__name__)


class UnreachableError(VdbError):
    """The data set isn't prepared, and its host doesn't answer."""


def read_tfds(name: str, data_dir: Path, wanted: Shape) -> Labelled:
    builder = _builder(name, data_dir)
    image_key, label_key = _keys(builder, name)
    if not builder.is_prepared():
        _prepare(builder, name)
    splits: dict[str, Split] = {}
    for own_name in sorted(builder.info.splits, key=lambda split: split != "train"):  # Training sets the shape.
        split, labels = naming.split_named(own_name), np.concatenate(list(_column(builder, own_name, label_key)))
        if split is None or split in splits or UNLABELLED in labels:
            log.warning("%s: left out the split %s, which is extra or lacks labels.", name, own_name)
            continue
        splits[split] = Split(_images(builder, own_name, image_key, wanted), labels)
        wanted = splits[split].images.shape[1:]
    if not splits:
        raise InputError(f"{name}: expected a labelled train or test split, received {', '.join(builder.info.splits)}")
    class_names = tuple(builder.info.features[label_key].names)
    return Labelled(name, f"TensorFlow Datasets {builder.info.full_name}", splits, class_names)


def _builder(name: str, data_dir: Path) -> tfds.core.DatasetBuilder:
    """The copy in `data_dir` if there is one, else the one in TFDS's own folder."""
    if name.partition("/")[0].partition(":")[0] not in tfds.list_builders(with_community_datasets=False):
        raise InputError(
            f"dataset: expected a folder, an .npz file, mnist_sample or a TensorFlow Datasets name; received {name!r}"
        )
    try:
        builder = tfds.builder(name, data_dir=data_dir)
    except (ValueError, AssertionError) as error:  # An unknown configuration or version
        raise InputError(f"dataset: {str(error).splitlines()[0]}") from error
    return builder if builder.is_prepared() else tfds.builder(name, data_dir=tfds.core.constants.get_default_data_dir())


def _keys(builder: tfds.core.DatasetBuilder, name: str) -> tuple[str, str]:
    features = builder.info.features
    for keys in (builder.info.supervised_keys or [], ("image", "label")):
        match [features[key] if isinstance(key, str) and key in features else None for key in keys]:
            case [tfds.features.Image(), tfds.features.ClassLabel()]:
                return keys[0], keys[1]
    raise InputError(f"dataset: expected images with a class each, but {name} has {', '.join(features.keys())}")


def _prepare(builder: tfds.core.DatasetBuilder, name: str) -> None:
    downloads = Path(builder.data_dir_root) / "downloads"
    # MNIST and Fashion-MNIST have the same file names. In a shared folder, one would be built from the other.
    config = tfds.download.DownloadConfig(extract_dir=downloads / "extracted" / builder.name, try_download_gcs=False)
    try:
        sources = (builder.url_infos or {}).items()
        if absent := [url for url, file in sources if not (downloads / "manual" / file.filename).exists()]:
            requests.head(absent[0], timeout=TIMEOUT_SECONDS)  # TFDS's downloader has no time-out.
        builder.download_and_prepare(download_config=config)
    except requests.RequestException as error:
        raise UnreachableError(f"{name} could not be downloaded ({type(error).__name__})") from error
    except (tfds.download.DownloadError, AssertionError) as error:  # The second asks for a download by hand.
        raise VdbError(f"{name} could not be prepared: {error}") from error


def _images(builder: tfds.core.DatasetBuilder, split: str, key: str, wanted: Shape) -> np.ndarray:
    """Small images of one shape are decoded by TFDS, which is quicker. Any others are read as a folder's are."""
    origin, feature = f"{builder.name}'s {split} split", builder.info.features[key]
    *size, channels = feature.shape
    if all(size) and max(size) <= pixels.LARGEST_DEFAULT_SIDE and channels in (1, 3) and feature.np_dtype == np.uint8:
        shape = (builder.info.splits[split].num_examples, *feature.shape)
        return pixels.fit_all(storage.gather(_column(builder, split, key), shape), wanted, origin)

    def files() -> Iterator[IO[bytes]]:
        batches = _column(builder, split, key, {key: tfds.decode.SkipDecoding()})
        for row, content in enumerate(content for batch in batches for content in batch):
            file = io.BytesIO(content)
            file.name = f"image {row} of {origin}"
            yield file

    return image_files.read_images(files, wanted, origin)


def _column(builder: tfds.core.DatasetBuilder, split: str, key: str, decoders: object = None) -> Iterator[np.ndarray]:
    """One feature in batches. The order is the same for every feature."""
    examples = builder.as_dataset(
        split=split,
        decoders=tfds.decode.PartialDecoding({key: True}, decoders),
        read_config=tfds.ReadConfig(try_autocache=False),
    )
    return (batch[key] for batch in examples.batch(100).as_numpy_iterator())
