"""Trains the paper's ResNet20 on CIFAR-10, with the paper's settings as defaults.

The same command resumes a run that was stopped, and reports one that has finished.
"""

from absl import flags as absl_flags

from vdb_tf.cli import training


def define_flags(flags: absl_flags.FlagValues) -> None:
    training.define_preset(flags, "train_cifar10")


def run(flags: absl_flags.FlagValues) -> None:
    training.run_preset(flags, "train_cifar10")
