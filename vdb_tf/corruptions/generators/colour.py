"""Changes of brightness, saturation and contrast."""

import numpy as np
from skimage.color import hsv2rgb, rgb2hsv


def brighten(x: np.ndarray, amount: float) -> np.ndarray:
    """Raises the value in HSV, which for a grey image is the pixel itself."""
    if x.shape[3] == 1:
        return x + amount
    hsv = rgb2hsv(x)
    hsv[..., 2] = (hsv[..., 2] + amount).clip(0, 1)
    return hsv2rgb(hsv)


def saturate(x: np.ndarray, gain: float, offset: float) -> np.ndarray:
    """Rescales the saturation in HSV. Grey pixels have hue 0, so an offset tints them red."""
    hsv = rgb2hsv(x)
    hsv[..., 1] = (hsv[..., 1] * gain + offset).clip(0, 1)
    return hsv2rgb(hsv)


def contrast(x: np.ndarray, gain: float) -> np.ndarray:
    """Draws each channel towards its mean."""
    mean = x.mean(axis=(1, 2), keepdims=True)
    return (x - mean) * gain + mean
