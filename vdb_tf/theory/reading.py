"""Joints from files: a CSV of observations or of counts, or an .npy array."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from vdb_tf import checks, files, numerals
from vdb_tf.errors import InputError
from vdb_tf.theory.checks import MAX_SYMBOLS, as_distribution, check_size
from vdb_tf.theory.csv_rows import Columns, fault, open_columns
from vdb_tf.theory.joint import Joint
from vdb_tf.theory.measurements import Column

Bins = int | Mapping[str, int] | None
Counts = dict[tuple[str, ...], float]


def read_array(path: str | Path) -> Joint:
    """Reads probabilities p[y, x, z] from an .npy file."""
    path = Path(path).expanduser()
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: expected an .npy file of numbers, but it is not a regular file")
    return Joint(path.name, as_distribution(str(path), files.map_array(path), "yxz"))


def read_table(
    path: str | Path, target: str, sources: Sequence[str], weights: str | None = None, *, bins: Bins = None
) -> Joint:
    """Counts the rows of a UTF-8 table. Each cell is a symbol as written, less the spaces around it.

    The result has p[y, x, z]. Column names may be in other capitals, and a title may stand above the header. A missing
    cell, a ragged row, a repeated header or a last row of totals is refused by its line number.

    A column counts as measurements, and is refused without `bins`, in two cases. One: it has more than half as many
    different values as observations, from 5 numbers or 17 words on. Two: it has more than 16 different numbers, and
    the joint has fewer than 5 observations for each cell. Class numbers (up to 32, counting from 0 or 1) and strings of
    bits are always categories. Weights that sum to 1 are exact, and count as any number of observations.

    Numbers may have a decimal comma or grouped thousands. `1,234`, or `1.234` in a table that commas don't separate,
    is refused unless another number in its column shows the mark to be a decimal one.

    Args:
        path: a file or a pipe with a header row, separated by commas, semicolons, tabs or bars.
        target: the column of Y.
        sources: the columns of X and of Z.
        weights: a column of counts or other weights, of which only the ratios matter. Else each row counts 1.
        bins: how many bins of equal weight to cut each column of measurements into, or that number by column.
            Equal values share a bin, a word such as NA stays a symbol of its own, and a column with no more values
            than bins is kept as it is.
    """
    path = Path(path).expanduser()
    if isinstance(sources, str) or len(sources) != 2:
        raise InputError(f"sources: expected the names of two columns, received {sources!r}")
    _check_bins(bins, [target, *sources])
    with open_columns(path, [name for name in (target, *sources, weights) if name is not None]) as table:
        if len(set(table.names)) < len(table.names):
            raise InputError(f"target, sources and weights: expected different columns, received {table.names}")
        counts, columns, rows = _count(path, table, limited=bins is None)
    total = sum(counts.values())
    if not 0 < total < math.inf:
        raise InputError(f"{path}: expected rows with a positive, finite total weight, received {total:g}")
    asked = [_bins_for(column, name, bins) for column, name in zip(columns, (target, *sources), strict=True)]
    labels = [_labels(column, count, table.delimiter) for column, count in zip(columns, asked, strict=True)]
    symbols = tuple(tuple(dict.fromkeys(of_column.values())) for of_column in labels)
    shape = tuple(map(len, symbols))
    observations = math.inf if weights and abs(total - 1) < 0.01 else max(total, rows)  # Probabilities are exact.
    for column in (column for column, count in zip(columns, asked, strict=True) if count is None):
        column.check_is_discrete(rows, observations, math.prod(shape))
    check_size(f"{path}: the joint", shape)
    p = np.zeros(shape)
    for key, count in counts.items():
        p[tuple(axis.index(label[text]) for axis, label, text in zip(symbols, labels, key, strict=True))] += count
    return Joint(path.name, p / total, tuple(table.names[:3]), symbols, total)


def _check_bins(bins: Bins, names: list[str]) -> None:
    by_column = bins if isinstance(bins, Mapping) else {} if bins is None else {names[0]: bins}
    for name, count in by_column.items():
        checks.choice("bins", name, names)
        checks.integer("bins", count, 2, MAX_SYMBOLS)


def _bins_for(column: Column, name: str, bins: Bins) -> int | None:
    if isinstance(bins, Mapping):
        return bins.get(name)
    return bins if column.numbers and not column.holds_codes else None


def _labels(column: Column, bins: int | None, delimiter: str) -> dict[str, str]:
    """The symbol that each cell counts as, in the order of the joint's axis."""
    if bins and len(column.weights) > bins:
        return column.binned(bins, delimiter)
    return {text: text for text in sorted(column.weights)}


def _count(path: Path, table: Columns, limited: bool) -> tuple[Counts, list[Column], int]:
    """The weight of each (y, x, z) and of each column's symbols, and the number of rows."""
    counts: Counts = defaultdict(float)
    columns, rows = [Column(name) for name in table.names[:3]], 0
    for line, key, weight in _weighted_rows(path, table):
        for column, text in zip(columns, key, strict=True):
            column.weights[text] += weight
        if limited and key not in counts:
            _check_limits(path, line, columns)
        counts[key] += weight
        rows += 1
    return counts, columns, rows


def _check_limits(path: Path, line: int, columns: list[Column]) -> None:
    cure = "; cut continuous measurements into bins, as with --bins=3"
    for column in columns:
        if len(column.weights) > MAX_SYMBOLS:
            limit = f"expected at most {MAX_SYMBOLS} symbols in column {column.name!r}"
            raise fault(path, line, f"{limit}, received more{cure}")
    try:
        check_size("the joint", tuple(len(column.weights) for column in columns))
    except InputError as error:
        raise fault(path, line, f"{error}{cure}") from None


def _weighted_rows(path: Path, table: Columns) -> Iterator[tuple[int, tuple[str, ...], float]]:
    """The line, the (y, x, z) and the weight of each row."""
    first_lines: dict[str, int] = {}
    for line, (y, x, z, *weights) in table.rows:
        text = weights[0] if weights else "1"
        if (weight := numerals.number_in(text)) is None:
            raise fault(path, line, f"expected a weight such as 1200 or 0.25, received {text!r}")
        if weight < 0:
            raise fault(path, line, f"the weight is negative: expected at least 0, received {text!r}")
        first_lines.setdefault(text, line)
        yield line, (y, x, z), weight
    if doubtful := numerals.ambiguous(first_lines, table.delimiter):
        raise fault(path, first_lines[doubtful], f"the weight {numerals.both_readings(doubtful)}")
