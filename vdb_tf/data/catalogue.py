"""Image classification sets from TensorFlow Datasets, already prepared or downloaded."""

from pathlib import Path

import numpy as np
import requests
import tensorflow_datasets as tfds

from vdb_tf.data.dataset import Dataset, Split
from vdb_tf.errors import InputError, VdbError

TIMEOUT_SECONDS = 8


class UnreachableError(VdbError):
    """The data set isn't prepared, and its host doesn't answer."""


def read_tfds(name: str, data_dir: Path) -> Dataset:
    builder = _prepared(name, data_dir)
    train, test = (_split(builder, split) for split in ("train", "test"))
    class_names = tuple(builder.info.features[builder.info.supervised_keys[1]].names)
    return Dataset(name, f"TensorFlow Datasets {builder.info.full_name}", train, test, class_names)


def _prepared(name: str, data_dir: Path) -> tfds.core.DatasetBuilder:
    """The copy in `data_dir` if there is one, else the one in TFDS's own folder, made if need be."""
    if name.partition("/")[0].partition(":")[0] not in tfds.list_builders(with_community_datasets=False):
        raise InputError(f"dataset: expected mnist_sample or a name in TensorFlow Datasets, received {name!r}")
    for folder in (data_dir, tfds.core.constants.get_default_data_dir()):
        builder = tfds.builder(name, data_dir=folder)
        if builder.is_prepared():
            return builder
    downloads = Path(builder.data_dir_root) / "downloads"
    # MNIST and Fashion-MNIST have the same file names. In a shared folder, one would be built from the other.
    config = tfds.download.DownloadConfig(extract_dir=downloads / "extracted" / builder.name, try_download_gcs=False)
    try:
        absent = [url for url, file in builder.url_infos.items() if not (downloads / "manual" / file.filename).exists()]
        if absent:  # TFDS's downloader has no time-out.
            requests.head(absent[0], timeout=TIMEOUT_SECONDS)
        builder.download_and_prepare(download_config=config)
    except requests.RequestException as error:
        raise UnreachableError(f"{name} could not be downloaded ({type(error).__name__})") from error
    except tfds.download.DownloadError as error:
        raise VdbError(f"{name} could not be prepared: {error}") from error
    return builder


def _split(builder: tfds.core.DatasetBuilder, split: str) -> Split:
    batches = builder.as_dataset(split=split, as_supervised=True).batch(1000).as_numpy_iterator()
    images, labels = zip(*batches, strict=True)
    return Split(np.concatenate(images), np.concatenate(labels))
