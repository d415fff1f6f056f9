"""The cells of named columns, a row at a time. The file is read once, so it may be a pipe."""

import contextlib
import csv
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from vdb_tf import csv_text
from vdb_tf.errors import InputError

Rows = Iterator[tuple[int, list[str]]]  # The line number and the cells of each


class Columns(NamedTuple):
    """`rows` has the chosen cells. Only blank rows are passed over."""

    names: list[str]  # as the file spells them
    delimiter: str
    rows: Rows


@contextlib.contextmanager
def open_columns(path: Path, names: list[str]) -> Iterator[Columns]:
    with csv_text.opened(path) as file:
        (line, delimiter, cells), reader = csv_text.header_and_rows(path, file, names)
        header = _cleaned(cells)
        places = {name: csv_text.places_of(name, header) for name in names}
        if absent := [name for name in names if not places[name]]:
            raise InputError(f"{path}: expected a header with the columns {absent}, received {header[:30]}")
        if repeated := [name for name in names if places[name][1:]]:
            raise fault(path, line, f"expected one column named {repeated[0]!r}, received {header}")
        chosen = [places[name][0] for name in names]
        rows = _chosen_cells(path, _numbered(path, reader, line), header, chosen)
        yield Columns([header[place] for place in chosen], delimiter, rows)


def fault(path: Path, line: int, message: str) -> InputError:
    return InputError(f"{path}, line {line}: {message}")


def _numbered(path: Path, reader: Any, above: int) -> Rows:
    line = above + 1
    try:
        for cells in reader:
            if any(row := _cleaned(cells)):
                yield line, row
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise fault(path, line, f"a quotation mark is unclosed or out of place ({error})") from error


def _chosen_cells(path: Path, rows: Rows, header: list[str], chosen: list[int]) -> Rows:
    names, width, is_total = [header[place] for place in chosen], len(header), re.compile(csv_text.TOTAL).fullmatch
    totals, line = [], 0
    for line, row in rows:
        if len(row) < width or any(row[width:]):
            raise fault(path, line, f"expected {width} cells, as in the header, received {row[:30]}")
        cells = [row[place] for place in chosen]
        if cells == names or [row[0].strip(csv_text.SEAM), *row[1:width]] == header:
            raise fault(path, line, "expected data, received the header again; remove it")
        if "" in cells:
            name = names[cells.index("")]
            raise fault(path, line, f"the cell in column {name!r} is missing; fill it in, or remove the row")
        if is_total(row[0]):
            totals.append(line)
        yield line, cells
    if totals == [line]:
        raise fault(path, line, "expected data, received a row of totals; remove it, or if it is data, move it up")


def _cleaned(cells: list[str]) -> list[str]:
    """Drops the differences that can't be seen: spaces around a cell, and how its accents are encoded."""
    return [unicodedata.normalize("NFC", cell.strip()) for cell in cells]
