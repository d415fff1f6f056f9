"""The cells of named columns, from a table as a spreadsheet saves it."""

import csv
import unicodedata
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from vdb_tf.errors import InputError

_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 20  # lines, so that a title may stand above it


def clean(cell: str) -> str:
    """Drops the differences that can't be seen: spaces around a cell, and how its accents are encoded."""
    return unicodedata.normalize("NFC", cell.strip())


class Columns:
    """Iterates over the line number and the chosen cells of each row. Only blank rows are passed over."""

    def __init__(self, path: Path, names: list[str]) -> None:
        self._path = path
        self.delimiter, self._header_line, self._header = self._find_header(names)
        self._positions = [self._position(name) for name in names]
        self.names = [self._header[position] for position in self._positions]  # as the file spells them

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        width = len(self._header)
        for line, row in self._rows():
            if len(row) < width or any(row[width:]):
                raise self.error(line, f"expected {width} cells, as in the header, received {row[:30]}")
            cells = [row[position] for position in self._positions]
            if cells == self.names:
                raise self.error(line, "expected data, received the header again; remove it")
            if "" in cells:
                name = self.names[cells.index("")]
                raise self.error(line, f"the cell in column {name!r} is missing; fill it in, or remove the row")
            yield line, cells

    def error(self, line: int, message: str) -> InputError:
        return InputError(f"{self._path}, line {line}: {message}")

    def _find_header(self, names: list[str]) -> tuple[str, int, list[str]]:
        """The delimiter, number and cells of the first line that holds every name."""
        closest: list[str] = []
        for line, text in enumerate(islice(self._lines(), _HEADER_WITHIN), 1):
            text = text[: csv.field_size_limit()]
            for delimiter in _DELIMITERS:
                row = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
                cells = [clean(cell) for cell in row]
                while cells and not cells[-1]:
                    cells.pop()
                if not _absent(names, cells):
                    return delimiter, line, cells
                closest = min(closest, cells, key=lambda row: (len(_absent(names, row)), -len(row)))
        raise InputError(
            f"{self._path}: expected a header with the columns {_absent(names, closest)}, received {closest[:30]}"
        )

    def _position(self, name: str) -> int:
        found = _matches(name, self._header)
        if len(found) > 1:
            raise self.error(self._header_line, f"expected one column named {name!r}, received {self._header}")
        return found[0]

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        body = islice(self._lines(), self._header_line, None)
        reader = csv.reader(body, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        line = self._header_line + 1
        try:
            for cells in reader:
                if any(row := [clean(cell) for cell in cells]):
                    yield line, row
                line = self._header_line + reader.line_num + 1
        except csv.Error as error:
            raise self.error(line, f"a quotation mark is unclosed or out of place ({error})") from error

    def _lines(self) -> Iterator[str]:
        try:
            with self._path.open(encoding="utf-8-sig") as file:
                yield from file
        except UnicodeDecodeError as error:
            raise InputError(f"{self._path}: expected UTF-8 text; save the table as 'CSV UTF-8'") from error


def _matches(name: str, header: list[str]) -> list[int]:
    """Where a name stands in a header: as written, or else in other capitals."""
    exact = [index for index, cell in enumerate(header) if cell == name]
    return exact or [index for index, cell in enumerate(header) if cell.casefold() == name.casefold()]


def _absent(names: list[str], header: list[str]) -> list[str]:
    return [name for name in names if not _matches(name, header)]
