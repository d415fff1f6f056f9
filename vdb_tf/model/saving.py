"""Loading a saved model."""

import zipfile
from pathlib import Path
from typing import Any

import keras

from vdb_tf.errors import InputError


def load_model(path: str | Path, custom_objects: dict[str, Any] | None = None, compile: bool = True) -> Any:
    """Loads a `.keras` file with this package's classes registered. Code stored in the file is refused."""
    if Path(path).suffix != ".keras" or not Path(path).is_file():
        raise InputError(f"expected a .keras file, received {path}")
    try:
        return keras.saving.load_model(path, custom_objects, compile=compile, safe_mode=True)
    except (ValueError, TypeError, KeyError, OSError, zipfile.BadZipFile) as error:
        cause = str(error).rpartition("Exception encountered: ")[2].splitlines()[0][:300]
        raise InputError(f"{path} can't be loaded: {cause}") from error
