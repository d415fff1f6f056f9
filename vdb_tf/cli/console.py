"""The terminal. Markup is off, so that users' paths and names are printed as they are."""

import contextlib
import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Column, Table

from vdb_tf import files

out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Names on the left, numbers on the right. No cell is ever cut to fit the terminal."""
    columns = [Column(name, justify="right" if index else "left") for index, name in enumerate(header)]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    table.width = out.measure(table, options=out.options.update_width(10_000)).maximum
    out.print(table)


@contextlib.contextmanager
def make_way_for(results: Iterable[str | None]) -> Iterator[None]:
    """If one of these files is standard output, whatever is printed meanwhile goes to standard error."""
    out.stderr = any(files.descriptor_of(Path(path).expanduser()) == 1 for path in results if path)
    try:
        yield
    finally:
        out.stderr = False


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        out.print(record.getMessage())


def print_notes() -> None:
    """Shows what the library logs, such as that a run is being resumed."""
    logger = logging.getLogger("vdb_tf")
    logger.setLevel(logging.INFO)
    logger.handlers = [_Notes()]
    logger.propagate = False
