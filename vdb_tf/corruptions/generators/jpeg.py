"""What a baseline JPEG round trip with 4:2:0 chroma does to an image, in the arithmetic of libjpeg 9.

Pillow's own round trip will not do. Its libjpeg-turbo averages and interpolates the chroma, whereas the
libjpeg 9 behind CIFAR-10-C keeps the lowest 8 × 8 frequencies of each 16 × 16 block. Entropy coding loses
nothing, so it is left out. Integers are held in floats, exactly, for the sake of fast matrix products.
"""

import functools
import io

import numpy as np
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

# Colour matrices, with 16 fractional bits.
_TO_YCC = np.array([[19595, 38470, 7471], [-11058, -21710, 32768], [32768, -27439, -5329]], float)
_TO_RGB = np.array([[65536, 0, 91881], [65536, -22553, -46802], [65536, 116130, 0]], float)


def _cosines(size: int, above: list[tuple[int, int]], below: list[tuple[int, int]]) -> np.ndarray:
    """The lowest 8 waves of a DCT, (8, size), with 13 fractional bits.

    libjpeg forms them as sums of rounded constants, which leaves a few one unit `above` or `below` the
    nearest integer. Those are listed as (frequency, position) for the first half, which the second mirrors.
    """
    frequency, position = np.indices((8, size // 2))
    half = np.round(2**13.5 * np.cos(np.pi * frequency * (position + 0.5) / size))
    half[0] = 2**13
    half[*np.transpose(above)] += 1
    half[*np.transpose(below)] -= 1
    return np.hstack([half, (-1) ** frequency * half[:, ::-1]])


_LUMA = _cosines(8, above=[(1, 2), (3, 1), (3, 2), (5, 0), (5, 1), (5, 2), (6, 2)], below=[(6, 1)])
_CHROMA_IN = _cosines(16, above=[(5, 2), (6, 4), (7, 3), (7, 4)], below=[(1, 7), (6, 3)])
_CHROMA_OUT = _cosines(16, above=[(2, 2), (3, 6), (5, 2), (6, 7), (7, 3)], below=[(2, 5), (5, 5), (6, 0)])


def round_trip(x: np.ndarray, quality: int) -> np.ndarray:
    """Compresses and restores RGB images whose sides are multiples of 16."""
    luma_steps, chroma_steps = _quantisation_steps(quality)
    luma, *chroma = np.moveaxis(np.round(x * 255) @ _TO_YCC.T, 3, 0)
    planes = [_quantise(_shift(luma, 16) - 128, luma_steps, _LUMA, _LUMA)]
    # The chroma rounds its ties down, which keeps pure blue and pure red within a byte.
    planes += [_quantise(_shift(plane - 1, 16), chroma_steps, _CHROMA_IN, _CHROMA_OUT) for plane in chroma]
    return (_shift(np.stack(planes, axis=3) @ _TO_RGB.T, 16) + 128) / 255


def _quantise(plane: np.ndarray, steps: np.ndarray, forward: np.ndarray, inverse: np.ndarray) -> np.ndarray:
    """Rounds the spectrum of each block of a plane (N, H, W), from −128 to 127, to multiples of `steps`."""
    count, height, width = plane.shape
    size = forward.shape[1]
    blocks = plane.reshape(count, height // size, size, width // size, size).swapaxes(2, 3)
    spectrum = _shift(forward @ _shift(blocks @ forward.T, 11) / size**2, 9)  # With 3 fractional bits.
    rounded = np.sign(spectrum) * _shift(np.abs(spectrum) / steps, 3) * steps
    blocks = _shift(_shift(inverse.T @ rounded, 11) @ inverse, 18)
    return blocks.swapaxes(2, 3).reshape(plane.shape).clip(-128, 127)


def _shift(values: np.ndarray, bits: int) -> np.ndarray:
    """Drops fractional bits, rounding ties up."""
    return np.floor(values / 2**bits + 0.5)


@functools.cache
def _quantisation_steps(quality: int) -> np.ndarray:
    """The standard tables for luma and chroma, (2, 8, 8), read from a file that Pillow writes."""
    encoded = io.BytesIO()
    Image.new("RGB", (1, 1)).save(encoded, "JPEG", quality=quality)
    return np.reshape(list(JpegImageFile(io.BytesIO(encoded.getvalue())).quantization.values()), (2, 8, 8))
