"""Sending and receiving files with the model in a run folder. An output is written whole or not at all."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from vdb_tf import data, files, outputs, tasks
from vdb_tf.coding.chain import OnProgress
from vdb_tf.coding.codec import quietly
from vdb_tf.coding.message import Message, check_count, receive, send
from vdb_tf.coding.on_disk import Location, existing
from vdb_tf.data.naming import printable
from vdb_tf.errors import InputError
from vdb_tf.evaluation.batching import over_batches
from vdb_tf.model import load_model
from vdb_tf.model.bottleneck import Bottleneck
from vdb_tf.model.table_encoding import columns_of
from vdb_tf.reporting.predictions import checked_output, write_predictions
from vdb_tf.runs.folder import Run


class Sent(NamedTuple):
    """What `send_file` did."""

    inputs: int
    file_bytes: int

    @property
    def bits_per_input(self) -> float:
        return 8 * self.file_bytes / self.inputs


def send_file(
    checkpoint_dir: Location,
    input: Location | Sequence[Location],
    output: Location,
    *,
    seed: int | None = None,
    data_dir: Location | None = None,
    on_progress: OnProgress = quietly,
) -> Sent:
    """Codes a sample of z for each input, in the order of `predict`'s rows. `input` is whatever `predict` reads."""
    run, sources = Run.trained(checkpoint_dir), [input] if isinstance(input, Location) else list(input)
    if not sources:
        raise InputError("input: expected at least one file or folder, received none")
    target = outputs.checked("output", output, outputs.starts_with(Message.MAGIC.decode()), sources)
    model, _ = _opened(run)
    described = run.config["data"]
    shape, reading = tuple(described["input_shape"]), data.Reading.of(described)
    parts = [
        data.read_inputs(source, shape, data_dir, reading=reading, columns=columns_of(model)).images
        for source in sources
    ]
    check_count(model, count := sum(map(len, parts)))
    content = send(model, np.concatenate(parts) if parts[1:] else parts[0], seed=seed, on_progress=on_progress)
    with files.atomic(target) as partial:
        return Sent(count, partial.write_bytes(content))


def receive_file(checkpoint_dir: Location, input: Location, output: Location | None = None) -> pd.DataFrame:
    """`predict`'s table, from the one sample of z that was sent for each input. It is also written to `output`.

    Names aren't sent, so `file` gives each input's place in the file. `rate_bits` is the file's bits for each input.
    """
    run, source = Run.trained(checkpoint_dir), existing(input)
    target = output and checked_output(output, [source])
    content = Message.read(source)
    model, class_names = _opened(run)
    task, z = tasks.task_of(model), receive(model, content)
    answers = over_batches(lambda some, rows: task.answers(model, model.head(some[:, None]), class_names), z, 4096)
    names = [f"{printable(source)}[{row}]" for row in range(len(z))]
    table = pd.DataFrame(
        {"file": names, **task.columns(answers, class_names), "rate_bits": Sent(len(z), len(content)).bits_per_input}
    )
    if target:
        write_predictions(table, target)
    return table


def _opened(run: Run) -> tuple[Bottleneck, tuple[str, ...]]:
    """Its model and the names of its classes. An autoencoder, which has no table of answers, is refused."""
    model = load_model(run.model_path, compile=False)
    return model, tasks.task_of(model).class_names(model, run.config["data"]["class_names"])
