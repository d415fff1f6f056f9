"""Numbers as they are written in tables, with a decimal point or a decimal comma."""

import re
from collections.abc import Collection

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_LIKE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def number_in(text: str) -> float | None:
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def ambiguous(numerals: Collection[str], delimiter: str) -> str | None:
    """The first of a column's numerals that can be read in two ways, if any.

    1,234 may mean 1234, and so may 1.234 unless commas part the cells. Those are decimals only if another
    numeral, such as 0,5, shows that the mark is a decimal one.
    """
    decimal_marks = {mark for text in numerals if not _LIKE_THOUSANDS.fullmatch(text) for mark in ".," if mark in text}
    doubtful_marks = {".", ","} - decimal_marks - ({"."} if delimiter == "," else set())
    return next((text for text in numerals if doubtful_marks.intersection(text)), None)


def both_readings(text: str) -> str:
    return f"{text!r} is ambiguous: write {re.sub('[.,]', '', text)}, or {text}0 for a decimal"
