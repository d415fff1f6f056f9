"""Loading a saved model, and plain errors for when TensorFlow can't write."""

import contextlib
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from vdb_tf.errors import InputError


def load_model(path: str | Path, custom_objects: dict[str, Any] | None = None, compile: bool = True) -> Any:
    """Loads a `.keras` file with this package's classes registered. Code stored in the file is refused."""
    if Path(path).suffix != ".keras" or not Path(path).is_file():
        raise InputError(f"expected a .keras file, received {path}")
    if not zipfile.is_zipfile(path):
        raise InputError(f"{path} can't be loaded: it is cut short, or not a Keras model")
    try:
        return keras.saving.load_model(path, custom_objects, compile=compile, safe_mode=True)
    except (ValueError, TypeError, KeyError, OSError, zipfile.BadZipFile) as error:
        cause = str(error).rpartition("Exception encountered: ")[2].splitlines()[0][:300]
        raise InputError(f"{path} can't be loaded: {cause}") from error


@contextlib.contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """For a block in which TensorFlow only writes files. Its errors, as on a full disk, become `OSError`."""
    try:
        yield
    except tf.errors.OpError as error:
        cause = re.sub(r".*; |\s*\[Op:.*", "", error.message.splitlines()[0])
        raise OSError(f"{folder}: {cause}") from error
