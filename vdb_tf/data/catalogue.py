"""Image classification sets from TensorFlow Datasets, already prepared or downloaded."""

import dataclasses
import io
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import filelock
import numpy as np
import requests
import tensorflow as tf
import tensorflow_datasets as tfds

from vdb_tf.data import image_files, naming, pixels, storage
from vdb_tf.data.dataset import CLASSIFICATION, Labelled, Request, Split
from vdb_tf.data.reading import Reading
from vdb_tf.errors import InputError, VdbError

TIMEOUT_SECONDS = 8
UNLABELLED = -1
_PACKAGES = {"cv2": "opencv-python-headless", "skimage": "scikit-image"}

log = logging.getLogger(__name__)


class UnreachableError(VdbError):
    """The data set isn't prepared, and its host doesn't answer."""


def read_tfds(name: str, data_dir: Path, request: Request) -> Labelled:
    builder = _builder(name, data_dir)
    image_key, label_key = _keys(builder, name)
    if request.task == CLASSIFICATION and not request.first_rules:
        naming.check_class_count(builder.info.features[label_key].num_classes or 0, name)
    # A builder reads what is prepared only as it is made, and another process may have finished the set since.
    builder = tfds.builder(name, data_dir=builder.data_dir_root) if builder.is_prepared() else _prepared(name, data_dir)
    splits: dict[str, Split] = {}
    for own_name in sorted(builder.info.splits, key=lambda split: split != "train"):  # Training sets the shape.
        split, labels = naming.split_named(own_name), np.concatenate(list(_column(builder, own_name, label_key)))
        if split is None or split in splits or UNLABELLED in labels:
            log.warning("%s: left out the split %s, which is extra or lacks labels.", name, own_name)
            continue
        images, reading = _images(builder, own_name, image_key, request)
        splits[split] = Split(images, labels)
        request = dataclasses.replace(request, shape=images.shape[1:], reading=reading)
    if not splits:
        raise InputError(f"{name}: expected a labelled train or test split, received {', '.join(builder.info.splits)}")
    class_names = tuple(builder.info.features[label_key].names)
    return Labelled(name, f"TensorFlow Datasets {builder.info.full_name}", splits, class_names, reading=reading)


def _builder(name: str, data_dir: Path) -> tfds.core.DatasetBuilder:
    """The one in `data_dir`, unless only TFDS's own folder has a prepared copy."""
    if name.partition("/")[0].partition(":")[0] not in tfds.list_builders(with_community_datasets=False):
        raise InputError(
            f"dataset: expected a folder, an .npz file, mnist_sample or a TensorFlow Datasets name; received {name!r}"
        )
    try:
        builder = tfds.builder(name, data_dir=data_dir)
    except (ValueError, AssertionError) as error:  # An unknown configuration or version
        raise InputError(f"dataset: {str(error).splitlines()[0]}") from error
    except (OSError, ImportError) as error:
        raise VdbError(f"{name} can't be opened by TensorFlow Datasets: {_in_one_line(error)}") from error
    if builder.is_prepared():
        return builder
    usual = tfds.builder(name, data_dir=tfds.core.constants.get_default_data_dir())
    return usual if usual.is_prepared() else builder


def _keys(builder: tfds.core.DatasetBuilder, name: str) -> tuple[str, str]:
    features = builder.info.features
    for keys in (builder.info.supervised_keys or [], ("image", "label")):
        match [features[key] if isinstance(key, str) and key in features else None for key in keys]:
            case [tfds.features.Image(), tfds.features.ClassLabel()]:
                return keys[0], keys[1]
    raise InputError(f"dataset: expected images with a class each, but {name} has {', '.join(features.keys())}")


def _prepared(name: str, data_dir: Path) -> tfds.core.DatasetBuilder:
    """One process prepares the set in `data_dir`, while any others wait for it."""
    downloads = data_dir / "downloads"
    try:
        downloads.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(downloads / f"{tfds.builder(name, data_dir=data_dir).name}.lock"):
            builder = tfds.builder(name, data_dir=data_dir)
            if not builder.is_prepared():
                _prepare(builder, downloads)
        return builder
    except requests.RequestException as error:
        raise UnreachableError(f"{name} could not be downloaded ({type(error).__name__})") from error
    except ImportError as error:
        module = error.name or getattr(error.__cause__, "name", None) or ""  # TFDS raises it anew, without the name.
        package = _PACKAGES.get(module, module)
        advice = f"pip install {package} (for {module})" if package else _in_one_line(error)
        raise VdbError(f"{name} needs another package to be prepared: {advice}") from error
    except MemoryError:
        raise
    except Exception as error:  # Each set's own code runs here, and TFDS's errors share no base class.
        raise VdbError(f"{name} could not be prepared in {data_dir}: {_in_one_line(error)}") from error


def _prepare(builder: tfds.core.DatasetBuilder, downloads: Path) -> None:
    usual = Path(tfds.core.constants.get_default_data_dir()).expanduser() / "downloads" / "manual"
    by_hand = downloads / "manual" if (downloads / "manual").exists() or not usual.exists() else usual
    sources = (builder.url_infos or {}).items()
    absent = [url for url, file in sources if not (file.filename and (by_hand / file.filename).exists())]
    if absent and not builder.MANUAL_DOWNLOAD_INSTRUCTIONS:
        requests.head(absent[0], timeout=TIMEOUT_SECONDS)  # TFDS's downloader has no time-out.
    # MNIST and Fashion-MNIST have the same file names. In a shared folder, one would be built from the other.
    extracted = downloads / "extracted" / builder.name
    config = tfds.download.DownloadConfig(extract_dir=extracted, manual_dir=by_hand, try_download_gcs=False)
    builder.download_and_prepare(download_config=config)


def _in_one_line(error: Exception) -> str:
    return " ".join(str(error).split()) or type(error).__name__


def _images(builder: tfds.core.DatasetBuilder, split: str, key: str, request: Request) -> tuple[Any, Reading]:
    """Small images of one shape are decoded by TFDS, which is quicker. Any others are read as a folder's are."""
    origin, feature = f"{builder.name}'s {split} split", builder.info.features[key]
    *size, channels = feature.shape
    if all(size) and max(size) <= pixels.LARGEST_DEFAULT_SIDE and channels in (1, 3) and feature.np_dtype == np.uint8:
        shape = (builder.info.splits[split].num_examples, *feature.shape)
        images = storage.gather(_column(builder, split, key), shape)
        return pixels.fit_all(images, request.shape, origin), request.reading or Reading()

    def files() -> Iterator[IO[bytes]]:
        batches = _column(builder, split, key, {key: tfds.decode.SkipDecoding()})
        for row, content in enumerate(content for batch in batches for content in batch):
            file = io.BytesIO(content)
            file.name = f"image {row} of {origin}"
            yield file

    return image_files.read_images(files, request, origin)


def _column(builder: tfds.core.DatasetBuilder, split: str, key: str, decoders: object = None) -> Iterator[np.ndarray]:
    """One feature in batches. The order is the same for every feature."""
    if builder.info.file_format == tfds.core.FileFormat.ARRAY_RECORD:  # `as_dataset` can't read these.
        source = builder.as_data_source(split, deserialize_method=tfds.decode.DeserializeMethod.RAW_BYTES)
        feature = tfds.features.FeaturesDict({key: builder.info.features[key]})
        records = tf.data.Dataset.from_generator(lambda: iter(source), output_signature=tf.TensorSpec((), tf.string))
        examples = records.map(lambda record: feature.deserialize_example(record, decoders=decoders))
    else:
        partial = tfds.decode.PartialDecoding({key: True}, decoders)
        examples = builder.as_dataset(split=split, decoders=partial, read_config=tfds.ReadConfig(try_autocache=False))
    return (batch[key] for batch in examples.batch(100).as_numpy_iterator())
