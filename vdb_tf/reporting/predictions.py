"""A table of predictions as CSV or JSON Lines."""

import csv
import re
from pathlib import Path

import pandas as pd

from vdb_tf import files
from vdb_tf.errors import InputError

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_FORMULA = r"\s*[-=+@].*|[\t\r\n'].*"
_NUMBER_OR_DATE = rf"(?=.*\d)([-+\d\s.,:/%()$€£e]|[ap]m|{_MONTH})+"
_NOT_KEPT_AS_TEXT = re.compile(f"{_FORMULA}|{_NUMBER_OR_DATE}|true|false", re.IGNORECASE | re.DOTALL)
_SHOWN_AS_WRITTEN = re.compile("0|[1-9][0-9]{0,10}")


def checked_output(path: str | Path) -> Path:
    if Path(path).suffix.lower() not in (".csv", ".jsonl"):
        raise InputError(f"output: expected a name that ends in .csv or .jsonl, received {path}")
    return Path(path).expanduser()


def write_predictions(table: pd.DataFrame, path: str | Path) -> None:
    """The suffix chooses the format. JSON Lines has every name exactly; CSV is made for spreadsheets."""
    path = checked_output(path)
    with files.atomic(path) as partial:
        if path.suffix.lower() == ".jsonl":
            table.to_json(partial, orient="records", lines=True, force_ascii=False, double_precision=15)
        else:  # Without the byte-order mark, Excel garbles any name that isn't ASCII.
            guarded = table.assign(**{column: table[column].map(as_text) for column in ("file", "class_name")})
            guarded.to_csv(partial, index=False, encoding="utf-8-sig", quoting=csv.QUOTE_NONNUMERIC)


def as_text(name: str) -> str:
    """Puts an apostrophe before a name that a spreadsheet would run, or would rewrite as it does `007` and `1-2`."""
    return f"'{name}" if _NOT_KEPT_AS_TEXT.fullmatch(name) and not _SHOWN_AS_WRITTEN.fullmatch(name) else name
