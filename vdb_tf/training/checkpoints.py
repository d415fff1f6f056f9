"""A checkpoint is one `.npz` file of plain arrays: the trainer's state, and the history that led to it."""

import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from vdb_tf import files
from vdb_tf.errors import InputError

History = list[dict[str, Any]]


def save(path: Path, values: list[np.ndarray], history: History) -> None:
    with files.atomic(path) as partial:
        np.savez(partial, *values, history=np.bytes_(json.dumps(history)))


def restore(path: Path, variables: list[Any]) -> History:
    """Assigns the saved values to `variables`, and returns the history."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as saved:
            values = [saved[name] for name in saved.files if name != "history"]
            history = json.loads(saved["history"].item())
    except (zipfile.BadZipFile, EOFError, KeyError, ValueError) as error:
        raise InputError(f"{path} is damaged ({type(error).__name__}); restore it, or train in a new folder") from error
    if [value.shape for value in values] != [tuple(variable.shape) for variable in variables]:
        raise InputError(f"{path} doesn't fit this model: its arrays have other shapes")
    for variable, value in zip(variables, values, strict=True):
        variable.assign(value)
    return history
