"""Joints from files: a CSV of observations or of counts, or an .npy array."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from vdb_tf.errors import InputError
from vdb_tf.theory.checks import MAX_SYMBOLS, as_distribution, check_size
from vdb_tf.theory.csv_rows import Columns, clean
from vdb_tf.theory.joint import Joint

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_LIKE_THOUSANDS = re.compile(r"\+?[1-9]\d{0,2}[.,]\d{3}")


def read_array(path: str | Path) -> Joint:
    """Reads probabilities p[y, x, z] from an .npy file."""
    path = Path(path).expanduser()
    try:
        array = np.lib.format.open_memmap(path, mode="r")  # One that is too large is refused unread.
    except ValueError as error:
        raise InputError(f"{path}: expected an .npy file of numbers, but {error}") from error
    return Joint(path.name, as_distribution(str(path), array, "yxz"))


def read_table(path: str | Path, target: str, sources: Sequence[str], weights: str | None = None) -> Joint:
    """Counts the rows of a UTF-8 table. Each cell is a symbol as written, less the spaces around it.

    Args:
        path: a file with a header row, separated by commas, semicolons, tabs or bars.
        target: the column of Y.
        sources: the columns of X and of Z.
        weights: a column of counts or other weights, of which only the ratios matter. Else each row counts 1.
    """
    path = Path(path).expanduser()
    if isinstance(sources, str) or len(sources) != 2:
        raise InputError(f"sources: expected the names of two columns, received {sources!r}")
    table = Columns(path, [clean(name) for name in (target, *sources, weights) if name is not None])
    if len(set(table.names)) < len(table.names):
        raise InputError(f"target, sources and weights: expected different columns, received {table.names}")
    counts: dict[tuple[str, ...], float] = defaultdict(float)
    alphabets: list[set[str]] = [set(), set(), set()]
    for line, key, weight in _weighted_rows(table):
        if key not in counts:
            for name, alphabet, symbol in zip(table.names, alphabets, key, strict=False):
                alphabet.add(symbol)
                if len(alphabet) > MAX_SYMBOLS:
                    limit = f"expected at most {MAX_SYMBOLS} symbols in column {name!r}"
                    raise table.error(line, f"{limit}, received more; put measurements into bins first")
            check_size(f"{path}, line {line}: the joint", tuple(map(len, alphabets)))
        counts[key] += weight
    total = sum(counts.values())
    if not 0 < total < math.inf:
        raise InputError(f"{path}: expected rows with a positive, finite total weight, received {total:g}")
    symbols = tuple(tuple(sorted(alphabet)) for alphabet in alphabets)
    p = np.zeros(tuple(map(len, symbols)))
    for key, count in counts.items():
        p[tuple(map(tuple.index, symbols, key))] = count / total
    return Joint(path.name, p, tuple(table.names[:3]), symbols, total)


def _weighted_rows(table: Columns) -> Iterator[tuple[int, tuple[str, ...], float]]:
    """The line, the (y, x, z) and the weight of each row.

    A weight may have a decimal comma. But 1,234 may also mean 1234, and so may 1.234 unless commas part the cells.
    Those are read as decimals only if another weight, such as 0,5, shows that the mark is a decimal one.
    """
    decimal_marks = {"."} if table.delimiter == "," else set()
    doubtful: dict[str, tuple[int, str]] = {}
    for line, (y, x, z, *weights) in table:
        text = weights[0] if weights else "1"
        if not _NUMBER.fullmatch(text):
            raise table.error(line, f"expected a weight such as 1200 or 0.25, received {text!r}")
        weight = float(text.replace(",", "."))
        if weight < 0:
            raise table.error(line, f"the weight is negative: expected at least 0, received {text!r}")
        for mark in {".", ","}.intersection(text):
            if _LIKE_THOUSANDS.fullmatch(text):
                doubtful.setdefault(mark, (line, text))
            else:
                decimal_marks.add(mark)
        yield line, (y, x, z), weight
    for mark, (line, text) in doubtful.items():
        if mark not in decimal_marks:
            whole = text.replace(mark, "")
            raise table.error(line, f"the weight {text!r} is ambiguous: write {whole}, or {text}0 for a decimal")
