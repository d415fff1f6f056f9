"""Plain errors for when TensorFlow can't write."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

import tensorflow as tf


@contextlib.contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """For a block in which TensorFlow only writes files. Its errors, as on a full disk, become `OSError`."""
    try:
        yield
    except tf.errors.OpError as error:
        cause = re.sub(r".*; |\s*\[Op:.*", "", error.message.splitlines()[0])
        raise OSError(f"{folder}: {cause}") from error
