"""From the name of a data set to its source."""

from pathlib import Path

from vdb_tf import files
from vdb_tf.data.dataset import Dataset
from vdb_tf.data.publishers import PUBLISHERS
from vdb_tf.data.sample import read_sample
from vdb_tf.errors import VdbError
from vdb_tf.runs.settings import Settings


def load_for(settings: Settings, data_dir: str | Path | None = None) -> Dataset:
    """The data that a run with these settings is trained and scored on."""
    return load(settings.dataset, data_dir)


def load(name: str, data_dir: str | Path | None = None) -> Dataset:
    """Reads the bundled sample, the publisher's files in the data folder, or else TensorFlow Datasets' copy."""
    if name == "mnist_sample":
        return read_sample()
    folder = files.data_dir(data_dir)
    publisher = PUBLISHERS.get(name)
    if publisher and (dataset := publisher.read(folder)):
        return dataset

    from vdb_tf.data import catalogue  # Slow: it imports TensorFlow.

    try:
        return catalogue.read_tfds(name, folder)
    except catalogue.UnreachableError as error:
        wanted = publisher.files if publisher else "a copy prepared by TensorFlow Datasets"
        raise VdbError(
            f"{error}. Put {wanted} in {folder} (or in --data_dir), or try --dataset=mnist_sample, which works offline"
        ) from error
