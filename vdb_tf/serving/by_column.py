"""An export's inputs for a table: one for each column. This repeats `data.Column.read` inside the graph."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import tensorflow as tf

from vdb_tf.data import Column, cells
from vdb_tf.data.columns import MISSING, OTHER


def specs(columns: Sequence[Column]) -> dict[str, tf.TensorSpec]:
    """By the input's name, in the order of the columns."""
    names: dict[str, Column] = {}
    for column in columns:  # A signature takes only such names.
        name = re.sub(r"^(?=[^A-Za-z])", "column_", re.sub(r"\W", "_", column.name, flags=re.ASCII))
        names[f"{name}_{column.position}" if name.lower() in map(str.lower, names) else name] = column
    return {name: tf.TensorSpec([None], _dtype(column), name) for name, column in names.items()}


def described(columns: Sequence[Column]) -> list[dict[str, Any]]:
    """What `columns.json` holds."""
    return [
        {"column": column.name, "input": name, "dtype": spec.dtype.name, "categories": column.categories}
        for column, (name, spec) in zip(columns, specs(columns).items(), strict=True)
    ]


def features(given: Mapping[str, tf.Tensor], columns: Sequence[Column]) -> tf.Tensor:
    """[N, columns]. A missing number is NaN, and a missing category is empty."""
    pairs = zip(columns, specs(columns), strict=True)
    return tf.stack([(_number if each.is_number else _category)(given[name], each) for each, name in pairs], axis=1)


def samples(columns: Sequence[Column]) -> dict[str, tf.Tensor]:
    """Two rows: an ordinary one, and one with nothing in it."""
    values = [[each.offset, float("nan")] if each.is_number else [each.categories[0], ""] for each in columns]
    return {
        name: tf.constant(two, spec.dtype) for (name, spec), two in zip(specs(columns).items(), values, strict=True)
    }


def _dtype(column: Column) -> tf.DType:
    return tf.string if not column.is_number else tf.float64 if column.offset else tf.float32


def _number(values: tf.Tensor, column: Column) -> tf.Tensor:
    return tf.where(tf.math.is_nan(values), MISSING, tf.cast(values - column.offset, tf.float32))


def _category(text: tf.Tensor, column: Column) -> tf.Tensor:
    text = tf.strings.strip(text)
    lower = tf.strings.lower(text, "utf-8")
    keys = tf.where(tf.strings.length(text, unit="UTF8_CHAR") <= cells.CASE_MATTERS_UP_TO, text, lower)
    hits = tf.cast(keys[:, None] == list(column.codes), tf.float32)
    codes = OTHER + tf.reduce_sum(hits * [code - OTHER for code in column.codes.values()], axis=1)
    return tf.where(tf.reduce_any(lower[:, None] == list(cells.MISSING), axis=1), MISSING, codes)
