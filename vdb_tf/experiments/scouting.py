"""Looks at data and backbones in a process that sees no GPU.

Reading them can start TensorFlow, which would take GPU memory from a sweep's workers for as long as the sweep lasts.
"""

import logging
import os
import sys
import warnings
from collections.abc import Callable
from logging.handlers import BufferingHandler
from typing import Any

import loky

from vdb_tf.errors import VdbError, out_of_memory
from vdb_tf.experiments import workers


def scout[Result](function: Callable[..., Result], *arguments: Any) -> Result:
    """Calls the function there. What it logs is logged here, and what it raises is raised here."""
    environment = {"CUDA_VISIBLE_DEVICES": "", "TF_CPP_MIN_LOG_LEVEL": os.environ.get("TF_CPP_MIN_LOG_LEVEL", "3")}
    executor = loky.ProcessPoolExecutor(1, env=environment, initializer=_start, initargs=(os.getpid(),))
    try:
        result, notes = executor.submit(_logged, function, arguments).result()
    except loky.process_executor.TerminatedWorkerError as error:
        raise VdbError(f"reading the data: {workers.KILLED}") from error
    finally:
        executor.shutdown(kill_workers=True)
    for name, level, message in notes:
        logging.getLogger(name).log(level, message)
    return result


def _start(parent: int) -> None:
    workers.end_with(parent)
    if os.environ["TF_CPP_MIN_LOG_LEVEL"] == "3":
        sys.stderr = os.fdopen(os.dup(2), "w")  # Progress bars write to the stream, and TensorFlow to the descriptor.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        logging.getLogger("tensorflow").disabled = True
        warnings.filterwarnings("ignore", module="keras|tensorflow")


def _logged[Result](
    function: Callable[..., Result], arguments: tuple[Any, ...]
) -> tuple[Result, list[tuple[str, int, str]]]:
    logger, notes = logging.getLogger("vdb_tf"), BufferingHandler(sys.maxsize)
    logger.setLevel(logging.INFO)
    logger.handlers, logger.propagate = [notes], False
    try:
        return function(*arguments), [(note.name, note.levelno, note.getMessage()) for note in notes.buffer]
    except Exception as error:
        if out_of_memory(error):  # TensorFlow's own error would need TensorFlow to be received.
            raise MemoryError from None
        raise
