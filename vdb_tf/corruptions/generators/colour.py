"""Changes of brightness, saturation and contrast.

The HSV conversions round exactly as scikit-image's do, at a fraction of their cost.
"""

import numpy as np

# For each sixth of the colour wheel: which of (highest, lowest, falling, rising) red, green and blue are.
_ROLES = np.array([[0, 3, 1], [2, 0, 1], [1, 0, 3], [1, 2, 0], [3, 1, 0], [0, 1, 2]])


def brighten(x: np.ndarray, amount: float) -> np.ndarray:
    """Raises the value in HSV, which for a grey image is the pixel itself."""
    if x.shape[3] == 1:
        return x + amount
    hue, saturation, value = _to_hsv(x)
    return _to_rgb(hue, saturation, (value + amount).clip(0, 1))


def saturate(x: np.ndarray, gain: float, offset: float) -> np.ndarray:
    """Rescales the saturation in HSV. Grey pixels have hue 0, so an offset tints them red."""
    hue, saturation, value = _to_hsv(x)
    return _to_rgb(hue, (saturation * gain + offset).clip(0, 1), value)


def contrast(x: np.ndarray, gain: float) -> np.ndarray:
    """Draws each channel towards its mean."""
    mean = x.mean(axis=(1, 2), keepdims=True)
    return (x - mean) * gain + mean


def _to_hsv(x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Hue, saturation and value, each (N, H, W) in [0, 1]."""
    red, green, blue = planes = np.moveaxis(x, 3, 0).copy()
    value, spread = planes.max(axis=0), np.ptp(planes, axis=0)
    with np.errstate(invalid="ignore"):  # Grey pixels divide 0 by 0.
        sixths = np.select(
            [blue == value, green == value],
            [4 + (red - green) / spread, 2 + (blue - red) / spread],
            default=(green - blue) / spread,
        )
        hue, saturation = sixths / 6 + (sixths < 0), spread / value
    return np.where(spread > 0, hue, 0), np.where(spread > 0, saturation, 0), value


def _to_rgb(hue: np.ndarray, saturation: np.ndarray, value: np.ndarray) -> np.ndarray:
    """The inverse of `_to_hsv`."""
    sixth = (hue * 6).astype(int)
    along = hue * 6 - sixth
    levels = np.stack([value * (1 - share * saturation) for share in (0, 1, along, 1 - along)], axis=3)
    return np.take_along_axis(levels, _ROLES.take(sixth, axis=0), axis=3)
