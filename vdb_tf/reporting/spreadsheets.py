"""Keeps text as text when a spreadsheet opens a CSV file."""

import re

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_FORMULA = r"\s*[-=+@].*|[\t\r\n'].*"
_NUMBER_OR_DATE = rf"(?=.*\d)([-+\d\s.,:/%()$€£e]|[ap]m|{_MONTH})+"
_NOT_KEPT_AS_TEXT = re.compile(f"{_FORMULA}|{_NUMBER_OR_DATE}|true|false", re.IGNORECASE | re.DOTALL)
_SHOWN_AS_WRITTEN = re.compile("0|[1-9][0-9]{0,10}")


def as_text(name: str) -> str:
    """Puts an apostrophe before a name that a spreadsheet would run, or would rewrite as it does `007` and `1-2`."""
    return f"'{name}" if _NOT_KEPT_AS_TEXT.fullmatch(name) and not _SHOWN_AS_WRITTEN.fullmatch(name) else name
