"""Writes predict's table from a file that send wrote, given the same run.

Each answer comes from the one sample of z that was sent. With the wrong model or a damaged file, it writes nothing.
"""

from absl import flags as absl_flags

from vdb_tf.cli import options
from vdb_tf.cli.console import out
from vdb_tf.cli.startup import start_tensorflow


def define_flags(flags: absl_flags.FlagValues) -> None:
    options.define(flags, "checkpoint_dir")
    absl_flags.DEFINE_string("input", None, "The file that send wrote.", flag_values=flags)
    absl_flags.DEFINE_string("output", None, "A .csv or .jsonl file to write.", flag_values=flags)


def run(flags: absl_flags.FlagValues) -> None:
    paths = {name: options.required(flags, name) for name in ("checkpoint_dir", "input", "output")}
    start_tensorflow()
    from vdb_tf.coding import receive_file

    table = receive_file(**paths)
    out.print(f"Wrote {len(table):,} predictions to {flags.output}, in the order in which the inputs were sent.")
