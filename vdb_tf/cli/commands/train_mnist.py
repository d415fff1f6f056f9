"""Trains the paper's 784-1024-1024 network on MNIST, with the paper's settings as defaults.

The same command resumes a run that was stopped, and reports one that has finished.
"""

from absl import flags as absl_flags

from vdb_tf.cli import options, training
from vdb_tf.runs.settings import Settings


def define_flags(flags: absl_flags.FlagValues) -> None:
    training.define_flags(flags, Settings(dataset="mnist"))


def run(flags: absl_flags.FlagValues) -> None:
    training.run(flags, options.settings_from(flags, network="mlp"))
