"""Labelling new inputs."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import tensorflow as tf

from vdb_tf import data
from vdb_tf.errors import InputError
from vdb_tf.serving.classifier import Classifier, Trained

BATCH_SIZE = 100


def predict(
    trained: Trained,
    inputs: str | Path | Sequence[str | Path],
    *,
    class_names: Sequence[str] | None = None,
    data_dir: str | Path | None = None,
) -> pd.DataFrame:
    """Labels image files, folders of them, `.npz` files or a named data set's test split, with a run or a model.

    Each input gets a row: `file`, `class_name`, `label`, `probability`, `entropy_bits` and `rate_bits`, which is NaN
    for a deterministic model. A model of images must take pixels from 0 to 255.
    """
    sources = [inputs] if isinstance(inputs, str | Path) else inputs
    if not sources:
        raise InputError("inputs: expected at least one file or folder, received none")
    classifier = Classifier.of(trained, class_names)
    answer = tf.function(classifier.answer, input_signature=[classifier.spec], autograph=False)
    tables = []
    for source in sources:
        names, examples = data.read_inputs(source, classifier.input_shape, data_dir)
        for start in range(0, len(names), BATCH_SIZE):
            rows = slice(start, start + BATCH_SIZE)
            tables.append(_table(names[rows], answer(np.asarray(examples[rows]))))
    return pd.concat(tables, ignore_index=True)


def _table(names: Sequence[str], answers: dict[str, tf.Tensor]) -> pd.DataFrame:
    values = {name: tensor.numpy() for name, tensor in answers.items()}
    return pd.DataFrame(
        {
            "file": names,
            "class_name": [name.decode() for name in values["class_name"]],
            "label": values["label"],
            "probability": values["probabilities"].max(axis=1),
            "entropy_bits": values["entropy_bits"],
            "rate_bits": values.get("rate_bits", np.nan),
        }
    )
