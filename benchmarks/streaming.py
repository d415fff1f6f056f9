"""Peak memory of a training run as the data grows past MNIST's size: `python benchmarks/streaming.py`. For Linux.

Each size gets a process of its own, which reads an `.npz` file, trains for an epoch and scores. The network is small,
so that the data's share of the memory shows.
"""

import multiprocessing
import tempfile
from pathlib import Path

import numpy as np
from processes import peak_megabytes

import vdb_tf

MULTIPLES = (1, 10, 20)
MNIST_EXAMPLES = 60_000


def write_digits(path: Path, count: int) -> int:
    """The bundled digits over and over. Returns the size of the training images in bytes."""
    sample = vdb_tf.data.load("mnist_sample")
    train = sample.train.take(np.arange(count) % len(sample.train))
    np.savez(path, x_train=train.images, y_train=train.labels, x_test=sample.test.images, y_test=sample.test.labels)
    return train.images.nbytes


def train_and_measure(path: Path) -> tuple[float, float]:
    """The peak resident megabytes, and the test accuracy."""
    import keras

    layers = [keras.layers.Rescaling(1 / 255), keras.layers.Flatten(), keras.layers.Dense(32, "relu")]
    settings = vdb_tf.Settings(str(path), epochs=1, batch_size=500, latent_dim=8, num_samples=1, recipe="plain")
    run = vdb_tf.train(settings, backbone=keras.Sequential(layers), checkpoint_dir=path.with_suffix(""))
    return peak_megabytes(), run.metrics["test_accuracy"]


def main() -> None:
    print("| Training images | Their size (MB) | Peak memory (MB) | Test accuracy |\n|---|---|---|---|")
    for count in (multiple * MNIST_EXAMPLES for multiple in MULTIPLES):
        with tempfile.TemporaryDirectory() as folder, multiprocessing.get_context("spawn").Pool(1) as pool:
            size = write_digits(path := Path(folder) / "digits.npz", count)
            peak, accuracy = pool.apply(train_and_measure, [path])
        print(f"| {count:,} | {size / 1e6:.0f} | {peak:.0f} | {accuracy:.1%} |", flush=True)


if __name__ == "__main__":
    main()
