"""5,000 real MNIST digits that ship with the package. `mnist_sample.txt` has their credit and their split."""

from pathlib import Path

import numpy as np

from vdb_tf.data.dataset import Dataset, Split
from vdb_tf.data.publishers import DIGITS


def read_sample() -> Dataset:
    with np.load(Path(__file__).with_name("mnist_sample.npz")) as arrays:
        train, test = (Split(arrays[f"x_{s}"], arrays[f"y_{s}"].astype(np.int64)) for s in ("train", "test"))
    return Dataset("mnist_sample", "bundled sample", train, test, DIGITS)
