"""The cells of named columns, from a table as a spreadsheet saves it. The file is read once, so it may be a pipe."""

import contextlib
import csv
import re
import unicodedata
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from vdb_tf.errors import InputError

_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 20  # lines, so that a title may stand above it
_TOTAL = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)


class Columns(NamedTuple):
    """`rows` gives the line number and the chosen cells of each row. Only blank rows are passed over."""

    names: list[str]  # as the file spells them
    delimiter: str
    rows: Iterator[tuple[int, list[str]]]


@contextlib.contextmanager
def open_columns(path: Path, names: list[str]) -> Iterator[Columns]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            top = list(islice(file, _HEADER_WITHIN))
            line, delimiter, header = _find_header(path, top, names := _cleaned(names))
            if repeated := [name for name in names if len(_matches(name, header)) > 1]:
                raise fault(path, line, f"expected one column named {repeated[0]!r}, received {header}")
            chosen = [_matches(name, header)[0] for name in names]
            rows = _numbered(path, chain(top[line:], file), delimiter, line)
            yield Columns([header[index] for index in chosen], delimiter, _chosen_cells(path, rows, header, chosen))
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: expected UTF-8 text; save the table as 'CSV UTF-8'") from error


def fault(path: Path, line: int, message: str) -> InputError:
    return InputError(f"{path}, line {line}: {message}")


def _find_header(path: Path, top: list[str], names: list[str]) -> tuple[int, str, list[str]]:
    """The number, delimiter and cells of the first line that holds every name."""
    closest: list[str] = []
    for line, text in enumerate(top, 1):
        for delimiter in _DELIMITERS:
            cells = _cleaned(
                next(csv.reader([text[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True))
            )
            while cells and not cells[-1]:
                cells.pop()
            if not _absent(names, cells):
                return line, delimiter, cells
            closest = min(closest, cells, key=lambda row: (len(_absent(names, row)), -len(row)))
    raise InputError(f"{path}: expected a header with the columns {_absent(names, closest)}, received {closest[:30]}")


def _numbered(path: Path, body: Iterator[str], delimiter: str, above: int) -> Iterator[tuple[int, list[str]]]:
    reader, line = csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True), above + 1
    try:
        for cells in reader:
            if any(row := _cleaned(cells)):
                yield line, row
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise fault(path, line, f"a quotation mark is unclosed or out of place ({error})") from error


def _chosen_cells(
    path: Path, rows: Iterator[tuple[int, list[str]]], header: list[str], chosen: list[int]
) -> Iterator[tuple[int, list[str]]]:
    names, width = [header[index] for index in chosen], len(header)
    totals, line = [], 0
    for line, row in rows:
        if len(row) < width or any(row[width:]):
            raise fault(path, line, f"expected {width} cells, as in the header, received {row[:30]}")
        if (cells := [row[index] for index in chosen]) == names:
            raise fault(path, line, "expected data, received the header again; remove it")
        if "" in cells:
            name = names[cells.index("")]
            raise fault(path, line, f"the cell in column {name!r} is missing; fill it in, or remove the row")
        if _TOTAL.fullmatch(row[0]):
            totals.append(line)
        yield line, cells
    if totals == [line]:
        raise fault(path, line, "expected data, received a row of totals; remove it, or if it is data, move it up")


def _cleaned(cells: list[str]) -> list[str]:
    """Drops the differences that can't be seen: spaces around a cell, and how its accents are encoded."""
    return [unicodedata.normalize("NFC", cell.strip()) for cell in cells]


def _matches(name: str, header: list[str]) -> list[int]:
    """Where a name stands in a header: as written, or else in other capitals."""
    exact = [index for index, cell in enumerate(header) if cell == name]
    return exact or [index for index, cell in enumerate(header) if cell.casefold() == name.casefold()]


def _absent(names: list[str], header: list[str]) -> list[str]:
    return [name for name in names if not _matches(name, header)]
