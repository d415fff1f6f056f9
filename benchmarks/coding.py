"""Bits-back coding of a run's test images, beside general compressors and the model's own negative ELBO.

python benchmarks/coding.py RUN
"""

import bz2
import gzip
import io
import lzma
import sys
import time
from collections.abc import Callable

import numpy as np
from PIL import Image

import vdb_tf
from vdb_tf import coding
from vdb_tf.data.run_data import data_of


def png(image: np.ndarray) -> bytes:
    file = io.BytesIO()
    Image.fromarray(image.squeeze()).save(file, "PNG", optimize=True)
    return file.getvalue()


PEERS: dict[str, Callable[[np.ndarray], bytes]] = {
    "bz2 -9": lambda images: bz2.compress(images.tobytes(), 9),
    "xz -9e": lambda images: lzma.compress(images.tobytes(), preset=9 | lzma.PRESET_EXTREME),
    "gzip -9": lambda images: gzip.compress(images.tobytes(), 9),
    "PNG, one tall image": lambda images: png(np.concatenate(images)),
    "PNG, a file for each image": lambda images: b"".join(map(png, images)),
}


def main(folder: str) -> None:
    run = vdb_tf.Run.trained(folder)
    model, images = vdb_tf.load_model(run.model_path), np.asarray(data_of(run).test.images)

    def report(name: str, size: int) -> None:
        print(f"{name:<28}{size:>12,} bytes {8 * size / images.size:>8.4f} bits per pixel")

    started = time.process_time()
    content = coding.compress(model, images)
    compressed = time.process_time()
    if not np.array_equal(coding.decompress(model, content), images):
        sys.exit("The images didn't come back.")
    print(f"CPU seconds: {compressed - started:.1f} to compress, {time.process_time() - compressed:.1f} to decompress")
    bound = run.metrics["test_negative_elbo_bits_per_pixel"]
    print(f"Negative ELBO: {bound:.4f} bits per pixel. The file is {8 * len(content) / images.size / bound - 1:+.2%}.")
    report("bits-back", len(content))
    report("bits-back, with the model", len(content) + run.model_path.stat().st_size)
    for name, compress in PEERS.items():
        report(name, len(compress(images)))


if __name__ == "__main__":
    main(*sys.argv[1:])
