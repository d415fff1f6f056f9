"""Answers for new inputs, as a table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf

from vdb_tf import data
from vdb_tf.data.inputs import Inputs
from vdb_tf.errors import InputError
from vdb_tf.evaluation.batching import over_batches
from vdb_tf.serving.predictor import Predictor, Trained


def predict(
    trained: Trained,
    inputs: str | Path | Sequence[str | Path] | np.ndarray | pd.DataFrame,
    *,
    class_names: Sequence[str] | None = None,
    data_dir: str | Path | None = None,
    coverage: float | None = None,
) -> pd.DataFrame:
    """A run's or a model's answers for tables, images, folders, `.npz` files, a data set's test split or an array.

    Each input gets a row, with its `file` first and `rate_bits` last, which is NaN for a deterministic model. Between
    them a classifier has `class_name`, `label`, `probability`, `entropy_bits` and `probabilities`, and a regressor
    `mean` and `stddev`. A table's rows have their number in `row`. A `coverage` adds `classes`, or `lower` and `upper`.
    """
    sources = [inputs] if isinstance(inputs, str | Path) or hasattr(inputs, "shape") else list(inputs)
    if not sources:
        raise InputError("inputs: expected at least one file or folder, received none")
    predictor = Predictor.of(trained, class_names, coverage, data_dir)
    answer = tf.function(predictor.answer, reduce_retracing=True, autograph=False)
    tables = []
    for source in sources:
        names, examples, rows = _read(source, predictor, data_dir)
        answers = over_batches(lambda x, rows: answer(x), examples)
        columns = predictor.task.columns(answers, predictor.class_names)
        tables.append(
            pd.DataFrame(
                {
                    "file": names,
                    **({} if rows is None else {"row": rows}),
                    **columns,
                    "rate_bits": answers.get("rate_bits", np.nan),
                }
            )
        )
    table = pd.concat(tables, ignore_index=True)
    return table.set_axis(inputs.index) if isinstance(inputs, pd.DataFrame) and predictor.columns else table


def _read(source: Any, predictor: Predictor, data_dir: str | Path | None) -> Inputs:
    if isinstance(source, str | Path) or (predictor.columns and isinstance(source, pd.DataFrame)):
        return data.read_inputs(
            source, tuple(predictor.spec.shape[1:]), data_dir, reading=predictor.reading, columns=predictor.columns
        )
    examples = np.asarray(source)
    if predictor.columns:
        raise InputError("inputs: expected a table or a DataFrame, whose columns have names; received an array")
    if examples.dtype.kind not in "biuf" or examples.ndim < 2:
        raise InputError(
            f"inputs: expected files, folders, or an array of numbers of shape {(None, *predictor.input_shape)}; "
            f"received {examples.dtype} of shape {examples.shape}"
        )
    return Inputs([f"inputs[{row}]" for row in range(len(examples))], examples)
