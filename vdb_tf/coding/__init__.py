"""Lossless compression of images by chained bits-back coding, in arithmetic that is the same on every machine."""

from vdb_tf.coding.codec import compress, decompress
from vdb_tf.coding.on_disk import Sizes, compress_file, decompress_file, read_images

__all__ = ["Sizes", "compress", "compress_file", "decompress", "decompress_file", "read_images"]
