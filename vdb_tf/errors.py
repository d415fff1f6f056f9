"""Failures that are the user's to mend. Commands print their message as one line, with no traceback."""

import contextlib
import errno
import re
from collections.abc import Iterator
from pathlib import Path

MEMORY_ADVICE = "free some, or lower whichever of --image_size, --batch_size, --num_samples and --workers applies"


class VdbError(Exception):
    """Work that can't go on, for a reason that the message gives in full."""


class InputError(VdbError, ValueError):
    """An argument or a file that can't be used. The message says what was expected and what was received."""


def out_of_memory(error: BaseException) -> str | None:
    """One line for the user, if that is what Python, the system or TensorFlow means by `error`."""
    ran_out = (
        isinstance(error, MemoryError)
        or (isinstance(error, OSError) and error.errno == errno.ENOMEM)
        or type(error).__name__ == "ResourceExhaustedError"  # So TensorFlow needn't be imported to tell.
    )
    return f"out of memory; {MEMORY_ADVICE}" if ran_out else None


@contextlib.contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """For a block in which TensorFlow only writes files. Its errors, as on a full disk, become `OSError`."""
    import tensorflow as tf

    try:
        yield
    except tf.errors.OpError as error:
        cause = re.sub(r".*; |\s*\[Op:.*", "", error.message.splitlines()[0])
        raise OSError(f"{folder}: {cause}") from error
