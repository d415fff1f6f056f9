"""Numbers as they are written in tables, with a decimal point or a decimal comma."""

import re
from collections.abc import Collection

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_LIKE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
# Digits in threes that can only be thousands: 1 234, 1,234,567, 1,234.5 and 1.234,5
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([\s.,])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")


def number_in(text: str) -> float | None:
    text = _ungrouped(text)
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def ambiguous(numerals: Collection[str], delimiter: str) -> str | None:
    """The first of a column's numerals that can be read in two ways, if any.

    1,234 may mean 1234, and so may 1.234 unless commas part the cells. Those are decimals only if another
    numeral, such as 0,5, shows that the mark is a decimal one.
    """
    plain = {text: _ungrouped(text) for text in numerals}
    decimal = {mark for text in plain.values() if not _LIKE_THOUSANDS.fullmatch(text) for mark in ".," if mark in text}
    doubtful = {".", ","} - decimal - ({"."} if delimiter == "," else set())
    return next((text for text in plain if doubtful.intersection(plain[text])), None)


def both_readings(text: str) -> str:
    return f"{text!r} is ambiguous: write {re.sub('[.,]', '', text)}, or {text}0 for a decimal"


def _ungrouped(text: str) -> str:
    grouped = None if _LIKE_THOUSANDS.fullmatch(text) else _GROUPED.fullmatch(text)
    return text.replace(grouped[1], "") if grouped else text
