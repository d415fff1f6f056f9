"""Scores a trained run on a test split: accuracy, calibration and the information terms.

With no other flags, the scores are those in the run's metrics.json. The run folder is only read.
"""

from pathlib import Path

from absl import flags as absl_flags

from vdb_tf import files
from vdb_tf.cli import options, summary
from vdb_tf.cli.console import out
from vdb_tf.cli.startup import start_tensorflow


def define_flags(flags: absl_flags.FlagValues) -> None:
    options.define(flags, "checkpoint_dir")
    for name in ("dataset", "eval_samples"):
        options.define(flags, name, more="By default, the run's.")
    absl_flags.DEFINE_integer("seed", None, "Sets the noise. By default, the run's.", flag_values=flags)
    options.define(flags, "batch_size", 250, more="It changes no score.")
    options.define(flags, "data_dir")
    options.define(flags, "output_dir", more="If given, it gets evaluation.json.")


def run(flags: absl_flags.FlagValues) -> None:
    checkpoint_dir = options.required(flags, "checkpoint_dir")
    start_tensorflow()
    from vdb_tf.evaluation.runs import evaluate

    passed = ("dataset", "data_dir", "eval_samples", "seed", "batch_size")
    scores = evaluate(checkpoint_dir, **{name: flags[name].value for name in passed})
    out.print(f"{checkpoint_dir} on {scores['test_examples']:,} test examples of {scores['dataset']}")
    summary.print_scores(scores)
    if flags.output_dir:
        files.write_json(path := Path(flags.output_dir) / "evaluation.json", scores)
        out.print(f"\nWrote {path}")
