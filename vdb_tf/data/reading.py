"""What an image leaves unsaid about its pixels. It is settled once for a training set, and holds for later inputs."""

import dataclasses
import itertools
import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from vdb_tf.errors import InputError

DEPTHS = (8, 10, 12, 14, 16)
GROUNDS = (255, 0, 128, 64, 192)  # In order of preference
BLANK, FAINT = 32, 64  # Contrasts, in levels of 255
MOST_DARK_FOR_EACH_BRIGHT = 9

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Reading:
    """How values of 16 bits and transparency become opaque pixels of 8 bits.

    Attributes:
        bits: How many of the 16 are in use.
        faintest: A 16-bit image whose brightest value is below this, and not 0, seems to use fewer, and is refused.
        ground: The grey level, from 0 to 255, that shows through what is transparent.
        version: 1 heeds no depth or polarity that a TIFF declares. It serves the runs that were trained that way.
    """

    bits: int = 16
    faintest: int = 2**14
    ground: int = 255
    version: int = 2

    @classmethod
    def of(cls, described: Mapping[str, Any]) -> Reading:
        """That of a run, from the "data" in its config.json."""
        if "reading" not in described:
            return FIRST_READING if described.get("location") else cls()
        try:
            reading = cls(**described["reading"])
            if reading.bits in DEPTHS and reading.ground in GROUNDS and reading.faintest >= 0:
                return reading
        except TypeError:
            pass
        raise InputError(f"reading: expected one such as {vars(cls())} in config.json, received {described['reading']}")

    @classmethod
    def for_peaks(cls, peaks: np.ndarray, names: Iterable[str], origin: str) -> Reading:
        """The fewest bits that hold a set's 16-bit images, given the brightest value and the name of each."""
        if not peaks.any():
            return cls()
        bits = next(bits for bits in DEPTHS if peaks.max() < 2**bits)
        bright = peaks >= 2 ** (bits - 4)
        if not (dark := np.count_nonzero(peaks[~bright])):
            return cls(bits, faintest=2 ** (bits - 6))
        found = f"{dark} images stay below {2 ** (bits - 4):,}, and so are almost black beside those of {bits} bits"
        if dark >= MOST_DARK_FOR_EACH_BRIGHT * bright.sum():
            few = ", ".join(itertools.compress(names, bright))
            raise InputError(f"{origin}: expected one depth, but {found}; clip, rescale or remove these: {few}")
        log.warning("%s: %s.", origin, found)
        return cls(bits, faintest=0)

    def for_drawings(self, contrasts: Sequence[Mapping[int, int]]) -> Reading:
        """With the ground that hides the fewest of a set's transparent images, given their contrast on each."""

        def hidden(ground: int) -> list[int]:
            return [sum(is_hidden(each, ground, limit) for each in contrasts) for limit in (BLANK, FAINT)]

        return dataclasses.replace(self, ground=min(GROUNDS, key=hidden))

    def suits(self, peak: int) -> bool:
        """Whether a 16-bit image with that brightest value is neither clipped nor turned black."""
        return peak == 0 or self.faintest <= peak < 2**self.bits

    def eight_bits(self, values: np.ndarray) -> np.ndarray:
        return (values >> (self.bits - 8)).astype(np.uint8)

    @property
    def expected_peak(self) -> str:
        limits = f"{self.faintest:,} to {2**self.bits - 1:,}"
        return f"expected its brightest value to be from {limits}, as this model reads {self.bits} bits of 16"

    @property
    def expected_drawing(self) -> str:
        return f"expected a drawing that shows on a ground of {self.ground} of 255, which replaces what is transparent"


FIRST_READING = Reading(faintest=0, version=1)


def is_hidden(contrasts: Mapping[int, int], ground: int, limit: int = BLANK) -> bool:
    return bool(is_lost(contrasts[ground], max(contrasts[0], contrasts[255]), limit))


def is_lost(contrast: Any, best_contrast: Any, limit: int) -> Any:
    """Whether a ground takes away most of what an image has to show. It takes numbers or tensors."""
    return (contrast < limit) & (2 * contrast + 16 < best_contrast)
