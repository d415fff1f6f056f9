"""A table in a text file, as a spreadsheet saves it: its encoding, its delimiter and its header."""

import contextlib
import csv
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from vdb_tf.errors import InputError

DELIMITERS = ",;\t|"
HEADER_WITHIN = 50  # lines, so that a title may stand above it
TOTAL = r"(?i)((grand )?totals?|sum):?"  # The first cell of a row of totals
SEAM = '\ufeff"'  # Where files were joined, a byte-order mark starts a line, and hides the quotes of its first cell.


class Header(NamedTuple):
    line: int  # Counted from 1
    delimiter: str
    cells: list[str]  # As written, less the spaces around each and the empty ones at the end


@contextlib.contextmanager
def opened(path: Path) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: expected UTF-8 text; save the table as 'CSV UTF-8'") from error


def header_and_rows(path: Path, file: TextIO, wanted: Sequence[str]) -> tuple[Header, Any]:
    """The header is the line with most of the `wanted` names, and then most cells. A `csv.reader` gives the rest."""

    def merit(choice: Header) -> tuple[int, int]:
        return sum(bool(places_of(name, choice.cells)) for name in wanted), sum(map(bool, choice.cells))

    top = list(islice(file, HEADER_WITHIN))
    choices = [
        Header(line, delimiter, [cell.strip() for cell in cells])
        for line, text in enumerate(top, 1)
        for delimiter in DELIMITERS
        for cells in csv.reader([text[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True)
    ]
    if not any(any(choice.cells) for choice in choices):
        raise InputError(f"{path}: expected a header, received no text in the first {HEADER_WITHIN} lines")
    header = max(choices, key=merit)
    while not header.cells[-1]:
        header.cells.pop()
    rest = chain(top[header.line :], file)
    return header, csv.reader(rest, delimiter=header.delimiter, skipinitialspace=True, strict=True)


def clean_name(name: str) -> str:
    """Drops the differences that can't be seen: spacing, and how accents are encoded."""
    return unicodedata.normalize("NFC", " ".join(name.replace("\ufeff", "").split()))


def places_of(name: str, header: Iterable[str]) -> list[int]:
    """Where a name stands in a header: as written, or else in other capitals."""
    name, names = clean_name(name), [clean_name(cell) for cell in header]
    exact = [place for place, each in enumerate(names) if each == name]
    return exact or [place for place, each in enumerate(names) if each.casefold() == name.casefold()]
