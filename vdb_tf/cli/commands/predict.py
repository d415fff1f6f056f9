"""Gives a trained run's answers for new rows, images or vectors: a class or a number, its uncertainty, and the rate.

The answers are those that the exported model gives.
"""

import math

from absl import flags as absl_flags

from vdb_tf.cli import options
from vdb_tf.cli.console import out, print_table
from vdb_tf.cli.startup import start_tensorflow

_COLUMNS = {
    "file": ("File", ""),
    "class_name": ("Class", ""),
    "probability": ("Probability", ".2%"),
    "entropy_bits": ("Entropy (bits)", ".3f"),
    "rate_bits": ("Rate (bits)", ".1f"),
}


def define_flags(flags: absl_flags.FlagValues) -> None:
    options.define(flags, "checkpoint_dir")
    absl_flags.DEFINE_multi_string(
        "input",
        [],
        "A table, an image file, a folder of them, an .npz file, or a data set's name for its test split. "
        "May be repeated.",
        flag_values=flags,
    )
    absl_flags.DEFINE_string(
        "output", None, "A .csv or .jsonl file to write. Without it, a table is printed.", flag_values=flags
    )
    options.define(flags, "coverage")
    options.define(flags, "data_dir")


def run(flags: absl_flags.FlagValues) -> None:
    from vdb_tf.reporting.predictions import checked_output, write_predictions

    checkpoint_dir, inputs = options.required(flags, "checkpoint_dir"), options.required(flags, "input")
    output = flags.output and checked_output(flags.output, inputs)
    start_tensorflow()
    from vdb_tf.serving.predictions import predict

    table = predict(checkpoint_dir, inputs, data_dir=flags.data_dir, coverage=flags.coverage)
    if output:
        write_predictions(table, output)
        out.print(f"Wrote {len(table):,} predictions to {output}")
        return
    shown = [name for name in table if name not in ("label", "row", "probabilities")]
    headers, styles = zip(
        *(_COLUMNS.get(name, (name.replace("_", " ").capitalize(), ".5g")) for name in shown), strict=True
    )
    rows = table[shown].itertuples(index=False)
    print_table(headers, [[_cell(value, style) for value, style in zip(row, styles, strict=True)] for row in rows])


def _cell(value: str | float | list[str], style: str) -> str:
    if isinstance(value, list):
        return ", ".join(value)
    return "n/a" if not isinstance(value, str) and math.isnan(value) else format(value, style)
