"""Labels images or feature vectors with a trained run: class, probability, predictive entropy and rate.

The answers are those that the exported model gives.
"""

import math

from absl import flags as absl_flags

from vdb_tf.cli import options, summary
from vdb_tf.cli.console import out, print_table
from vdb_tf.cli.startup import start_tensorflow


def define_flags(flags: absl_flags.FlagValues) -> None:
    options.define(flags, "checkpoint_dir")
    absl_flags.DEFINE_multi_string(
        "input",
        [],
        "An image file, a folder of them, an .npz file, or a data set's name for its test split. May be repeated.",
        flag_values=flags,
    )
    absl_flags.DEFINE_string(
        "output", None, "A .csv or .jsonl file to write. Without it, a table is printed.", flag_values=flags
    )
    options.define(flags, "data_dir")


def run(flags: absl_flags.FlagValues) -> None:
    from vdb_tf.reporting.predictions import checked_output, write_predictions

    checkpoint_dir, inputs = options.required(flags, "checkpoint_dir"), options.required(flags, "input")
    output = flags.output and checked_output(flags.output)
    start_tensorflow()
    from vdb_tf.serving.predictions import predict

    table = predict(checkpoint_dir, inputs, data_dir=flags.data_dir)
    if output:
        write_predictions(table, output)
        out.print(f"Wrote {len(table):,} predictions to {output}")
        return
    rows = [
        [file, name, f"{probability:.2%}", f"{entropy:.3f}", summary.number(None if math.isnan(rate) else rate, ".1f")]
        for file, name, _, probability, entropy, rate in table.itertuples(index=False)
    ]
    print_table(["File", "Class", "Probability", "Entropy (bits)", "Rate (bits)"], rows)
