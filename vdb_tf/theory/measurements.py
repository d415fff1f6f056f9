"""Columns of measurements. Counted as symbols, values that seldom repeat seem to tell nearly all about anything."""

import dataclasses
import itertools
import re
from collections import defaultdict

from vdb_tf import numerals
from vdb_tf.errors import InputError

FEW, MANY = 4, 16  # distinct values in a column
MOST_CODES = 32
OBSERVATIONS_PER_CELL = 5


@dataclasses.dataclass
class Column:
    """The total weight of each symbol in one column of a table."""

    name: str
    weights: dict[str, float] = dataclasses.field(default_factory=lambda: defaultdict(float))

    @property
    def numbers(self) -> dict[str, float]:
        """The value of each symbol that has one. Empty unless most do."""
        found = {text: value for text in self.weights if (value := numerals.number_in(text)) is not None}
        return found if 2 * len(found) > len(self.weights) else {}

    @property
    def holds_codes(self) -> bool:
        """Whether its numbers stand for categories: a few, counting up from 0 or 1, or else strings of bits."""
        if all(re.fullmatch("[01]+", text) for text in self.numbers):
            return bool(self.numbers)
        values = sorted(set(self.numbers.values()))
        return len(values) <= MOST_CODES and any(values == list(range(s, s + len(values))) for s in (0, 1))

    def check_is_discrete(self, rows: int, observations: float, cells: int) -> None:
        """Refuses values that mostly stand alone, or so many numbers that the joint's `cells` are nearly empty."""
        numbers, distinct = self.numbers, len(self.weights)
        chances_to_repeat = observations if all(value.is_integer() for value in numbers.values()) else rows
        stand_alone = distinct > (FEW if numbers else MANY) and 2 * distinct > chances_to_repeat
        too_sparse = len(numbers) > MANY and observations < OBSERVATIONS_PER_CELL * cells
        if (stand_alone or too_sparse) and not self.holds_codes:
            cure = "cut continuous measurements into bins, as with --bins=3" if numbers else "group them"
            raise InputError(
                f"column {self.name!r}: expected categories that repeat, received {distinct} different values in "
                f"{rows} rows; {cure}, or keep them as they are with --bins={self.name}:{distinct}"
            )

    def binned(self, count: int, delimiter: str) -> dict[str, str]:
        """Each symbol's bin, in order. Bins have nearly equal weights, and equal values always share one.

        Words such as NA stay symbols of their own.
        """
        numbers = self.numbers
        self._check_all_are_read(numbers, delimiter)
        total, below = sum(self.weights[text] for text in numbers) or 1, 0.0
        bins: dict[int, list[str]] = defaultdict(list)
        for _, group in itertools.groupby(sorted(numbers, key=numbers.__getitem__), numbers.__getitem__):
            equal = list(group)
            weight = sum(self.weights[text] for text in equal)
            bins[min(count - 1, int(count * (below + weight / 2) / total))] += equal
            below += weight
        labels = {text: _span(texts) for texts in bins.values() for text in texts}
        return labels | {text: text for text in sorted(self.weights) if text not in numbers}

    def _check_all_are_read(self, numbers: dict[str, float], delimiter: str) -> None:
        others = [text for text in self.weights if text not in numbers]
        if unread := [text for text in others if re.search(r"\d", text) or not numbers]:
            raise InputError(
                f"column {self.name!r}: expected numbers such as 1200 or 0.25 for bins, received {unread[0]!r}"
            )
        if text := numerals.ambiguous(numbers, delimiter):
            raise InputError(f"column {self.name!r}: the value {numerals.both_readings(text)}")


def _span(ordered: list[str]) -> str:
    return f"{ordered[0]} to {ordered[-1]}" if ordered[1:] else ordered[0]
