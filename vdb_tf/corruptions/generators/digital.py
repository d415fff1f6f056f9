"""What shrinking or compressing an image does to it."""

import io

import numpy as np
from PIL import Image


def pixelate(x: np.ndarray, side: int) -> np.ndarray:
    """Shrinks square images to `side` and enlarges them again, both with Pillow's box filter."""
    size = x.shape[1]
    cell = ((np.arange(size) + 0.5) * side / size).astype(int)
    # A cell has one or two members, so their mean is that of its first and last.
    first, last = np.searchsorted(cell, cell), np.searchsorted(cell, cell, side="right") - 1
    levels = np.round(x * 255).astype(np.uint16)
    for axis in (2, 1):
        levels = (levels.take(first, axis) + levels.take(last, axis) + 1) // 2
    return levels / 255


def jpeg(x: np.ndarray, quality: int) -> np.ndarray:
    """Encodes and decodes each image on its own: in a mosaic, colour would bleed between neighbours."""

    def round_trip(image: np.ndarray) -> np.ndarray:
        encoded = io.BytesIO()
        Image.fromarray(image).save(encoded, "JPEG", quality=quality)
        return np.asarray(Image.open(encoded, formats=["JPEG"]))

    return np.stack([round_trip(image) for image in np.round(x * 255).astype(np.uint8)]) / 255
