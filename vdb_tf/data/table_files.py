"""The cells of a CSV, TSV or Parquet file, or of a DataFrame, under clean names."""

import csv
import dataclasses
import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vdb_tf import csv_text, files
from vdb_tf.errors import InputError

SUFFIXES = (".csv", ".tsv", ".parquet")

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, eq=False)
class Table:
    """The index of `cells` counts rows from 0 as pandas does. A text file also has its `lines`, by that index."""

    origin: str
    cells: pd.DataFrame
    lines: np.ndarray | None = None
    delimiter: str = ","

    def named(self, name: str, argument: str) -> str:
        """A column's name as the table spells it."""
        if places := csv_text.places_of(name, self.cells):
            return self.cells.columns[places[0]]
        raise InputError(f"{argument}: expected a column {name!r} in {self.origin}, received {list(self.cells)[:40]}")

    def fault(self, row: int, message: str) -> InputError:
        place = f"row {row}" if self.lines is None else f"line {self.lines[row]}"
        return InputError(f"{self.origin}, {place}: {message}")

    def where(self, kept: Any) -> Table:
        return dataclasses.replace(self, cells=self.cells[kept])


def is_table(source: object) -> bool:
    return isinstance(source, pd.DataFrame) or (
        str(source).lower().endswith(SUFFIXES) and not Path(str(source)).is_dir()
    )


def open_table(source: Path | pd.DataFrame, wanted: Sequence[str]) -> Table:
    """The header of a text file is the line that has most of the `wanted` names."""
    if isinstance(source, pd.DataFrame):
        table = Table("the DataFrame", _tidy(source, "the DataFrame"))
    else:
        table = _parquet(source) if source.suffix.lower() == ".parquet" else _text(source, wanted)
    if table.cells.empty:
        raise InputError(f"{table.origin}: expected rows of data, received none")
    return table


def kept_as_file(frame: pd.DataFrame) -> str:
    """A Parquet file in the user's cache, named by its content. A run reads it again to resume and to be evaluated."""
    cells = _tidy(frame, "the DataFrame")
    content = cells.astype({name: "str" for name in cells if cells[name].dtype == object}).to_parquet()
    path = files.cache_dir() / "tables" / f"table-{hashlib.sha256(content).hexdigest()[:12]}.parquet"
    if not path.exists():
        with files.atomic(path) as partial:
            partial.touch(0o600)
            partial.write_bytes(content)
    log.info("The DataFrame is kept as %s, so that the run can resume and be evaluated.", path)
    return str(path)


def _parquet(path: Path) -> Table:
    try:
        frame = pd.read_parquet(path)
    except (ValueError, OSError) as error:
        raise InputError(f"{path} can't be read as Parquet: {error}") from error
    return Table(str(path), _tidy(frame, str(path)))


def _tidy(frame: pd.DataFrame, origin: str) -> pd.DataFrame:
    """A named index counts as a column."""
    frame = frame.reset_index(drop=not all(frame.index.names) or bool(set(frame.index.names) & set(frame.columns)))
    return frame.set_axis(_names(list(frame.columns), origin), axis=1).infer_objects()


def _text(path: Path, wanted: Sequence[str]) -> Table:
    with csv_text.opened(path) as file:
        (above, delimiter, header), reader = csv_text.header_and_rows(path, file, wanted)
        widths, lines = _rows(path, reader, above)
        file.seek(0)
        for _ in range(above):
            file.readline()
        columns = range(widths.max(initial=len(header)))
        options = {"dtype": "str", "na_filter": False, "skip_blank_lines": False, "skipinitialspace": True}
        cells = pd.read_csv(file, sep=delimiter, names=columns, **options)
    cells = cells[widths > 0].reset_index(drop=True).apply(lambda column: column.str.strip())
    table = Table(str(path), cells, lines[widths > 0], delimiter).where((cells != "").any(axis=1))
    _check_rows(table, header, widths[widths > 0][table.cells.index])
    named = table.cells.iloc[:, : len(header)].set_axis(_names(header, str(path)), axis=1)
    return dataclasses.replace(table, cells=named)


def _rows(path: Path, reader: Any, above: int) -> tuple[np.ndarray, np.ndarray]:
    """The number of cells in each row, and its line. pandas would fill a short row up without a word."""
    try:
        rows = np.fromiter(((len(row), above + reader.line_num) for row in reader), (np.int64, 2))
    except csv.Error as error:
        raise InputError(
            f"{path}, by line {above + reader.line_num}: a quotation mark is out of place ({error})"
        ) from error
    return rows[:, 0], rows[:, 1]


def _check_rows(table: Table, header: list[str], widths: np.ndarray) -> None:
    cells, width = table.cells, len(header)
    totals = cells[0].str.fullmatch(csv_text.TOTAL)
    again = (cells[0].str.strip(csv_text.SEAM) == header[0]) & (cells.iloc[:, 1:width] == header[1:]).all(axis=1)
    for wrong, message in (
        ((widths < width) | (cells.iloc[:, width:] != "").any(axis=1), f"expected {width} cells, as in the header"),
        (again, "expected data, and not the header again"),
        (totals & (totals.cumsum() == 1) & (cells.index == cells.index.max()), "expected data, and no row of totals"),
    ):
        if wrong.any():
            row = wrong.idxmax()
            raise table.fault(row, f"{message}; received {cells.loc[row].tolist()[: min(30, widths[wrong.argmax()])]}")


def _names(header: Sequence[object], origin: str) -> list[str]:
    names = [csv_text.clean_name(str(name)) or f"Unnamed: {position}" for position, name in enumerate(header)]
    if repeated := pd.Index(names)[pd.Index(names).duplicated()].tolist():
        raise InputError(f"{origin}: expected one column named {repeated[0]!r}, received several")
    return names
