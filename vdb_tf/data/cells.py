"""A column's cells as text or as numbers, however they were written."""

import dataclasses
import re

import numpy as np
import pandas as pd

from vdb_tf import numerals
from vdb_tf.data.table_files import Table

MISSING = ("", "na", "n/a", "n.a.", "nan", "null", "<na>", "#n/a", "\\n", "?")
NO_NUMBER = (*MISSING, "none", "nil", "missing", "unknown", "-", "--", "–", "—", ".", "..")  # These may be categories.
TRUTHS = dict.fromkeys(("false", "no", "f", "n", "0"), 0) | dict.fromkeys(("true", "yes", "t", "y", "1"), 1)
LARGEST = 1e37  # A network computes in float32.
CASE_MATTERS_UP_TO = 2  # letters, as in the genotypes Aa and AA

_PLAIN = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_DECIMAL_COMMA = r"[^,]*\d,(\d{1,2}|\d{4,})\D*"
_CURRENCY = r"\s*[$€£¥]\s*"


def texts(column: pd.Series) -> pd.Series:
    """With NaN for what is missing. The number 1.0 is written 1, since pandas makes floats of a column with gaps."""
    text = column.astype("str").str.strip()
    if column.dtype.kind == "f" or (column.dtype.kind == "O" and not pd.api.types.is_string_dtype(column)):
        text = text.str.replace(r"^(-?\d+)\.0$", r"\1", regex=True)
    if not text.str.isascii().all():
        text = text.str.normalize("NFC")
    return text.mask(text.str.lower().isin(MISSING))


def keys(text: pd.Series) -> pd.Series:
    """What the spellings of one category share."""
    return text.where(text.str.len() <= CASE_MATTERS_UP_TO, text.str.lower())


@dataclasses.dataclass(frozen=True, eq=False)
class Numbers:
    """A table's column as float64 `values`, with NaN for what is missing or no number.

    `others` are the cells that are no numbers, and `numerals` those that are numbers written as text.
    """

    table: Table
    name: str
    values: pd.Series
    others: pd.Series
    numerals: pd.Series

    def checked(self, advice: str = "") -> pd.Series:
        """The values of a column that has to hold numbers, each with one reading."""
        column = self.table.cells[self.name]
        for wrong in (self.others, column[self.values.abs() > LARGEST]):
            if len(wrong):
                raise self.table.fault(
                    wrong.index[0],
                    f"expected a finite number in the column {self.name!r}, received {str(wrong.iloc[0])!r}; "
                    f"mend it or empty it{advice}",
                )
        _check_marks(self.table, self.name, self.numerals)
        return self.values


def numbers(table: Table, name: str) -> Numbers:
    column = table.cells[name]
    if column.dtype.kind in "iuf":
        return Numbers(table, name, column.astype("float64"), pd.Series(dtype="str"), pd.Series(dtype="str"))
    text = texts(column)
    text = _without_thousands_marks(text.mask(text.str.lower().isin(NO_NUMBER)))
    plain = text.str.fullmatch(_PLAIN)
    values = text.where(plain).astype("float64[pyarrow]").astype("float64")
    dressed = text[~plain & text.str.contains(r"\d")]
    values[dressed.index] = dressed.map({each: _number(each) for each in dressed.unique()}).astype("float64")
    return Numbers(table, name, values, text[text.notna() & values.isna()], text[values.notna()])


def _without_thousands_marks(text: pd.Series) -> pd.Series:
    """52,000 is 52000 in a column that also has 1,250.75 or 1,200,000, and nothing like 0,5. So too with points."""
    for mark in (",", r"\."):
        parts_thousands = text.str.contains(rf"\d{mark}\d{{3}}[.,]\d").any()
        if parts_thousands and not text.str.fullmatch(rf"\D*\d+{mark}(?:\d\d?|\d{{4,}})\D*").any():
            return text.str.replace(rf"^(\D*[1-9]\d{{0,2}}){mark}(\d{{3}}\D*)$", r"\1\2", regex=True)
    return text


def _number(text: str) -> float:
    """With a decimal comma, grouped digits, a currency, a percentage, or an accountant's brackets."""
    bare = _bare(text)
    value = numerals.number_in(bare.removesuffix("%").strip())
    return np.nan if value is None else value / 100 if bare.endswith("%") else value


def _bare(text: str) -> str:
    bare = re.sub(_CURRENCY, "", text).replace("−", "-").removeprefix("'")
    return re.sub(r"(?<=\d)['\u2019](?=\d{3})", " ", re.sub(r"^\((.+)\)$", r"-\1", bare))


def _check_marks(table: Table, name: str, text: pd.Series) -> None:
    """Refuses 1,234 and 1.234 unless this column, or else the top of the table, shows what the mark means."""
    if not text.str.contains("," if table.delimiter == "," else "[.,]").any():
        return
    top = [cell for cell in table.cells.head(200).to_numpy().ravel() if isinstance(cell, str)]
    commas = [cell for cell in top if re.fullmatch(_DECIMAL_COMMA, cell) and not np.isnan(_number(cell))]
    delimiter = "," if table.delimiter != ";" and not commas else table.delimiter  # Then a point is a decimal one.
    written = {_bare(each).removesuffix("%").strip(): each for each in text.unique()}
    if doubtful := numerals.ambiguous([*written, *(["0,5"] if commas and delimiter != "," else [])], delimiter):
        raise table.fault(
            (text == written[doubtful]).idxmax(), f"in the column {name!r}, {numerals.both_readings(doubtful)}"
        )
