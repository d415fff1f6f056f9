"""What the training commands share."""

from collections.abc import Collection

from absl import flags as absl_flags

from vdb_tf.cli import options, summary
from vdb_tf.cli.console import out
from vdb_tf.cli.progress import Bar
from vdb_tf.cli.startup import start_tensorflow
from vdb_tf.runs.presets import PRESETS
from vdb_tf.runs.settings import Settings


def define_flags(flags: absl_flags.FlagValues, usual: Settings, fixed: Collection[str] = ()) -> None:
    options.define_settings(flags, usual, fixed)
    options.define(flags, "checkpoint_dir", more="By default, runs/ and a name made from the settings.")
    options.define(flags, "data_dir")
    options.define(flags, "distribute", "none")


def define_preset(flags: absl_flags.FlagValues, command: str) -> None:
    """The flags of one of the paper's commands."""
    preset = PRESETS[command]
    define_flags(flags, Settings(**preset.given({})), preset.fixed)


def run_preset(flags: absl_flags.FlagValues, command: str) -> None:
    run(flags, Settings(**PRESETS[command].given(options.given_settings(flags))))


def run(flags: absl_flags.FlagValues, settings: Settings) -> None:
    start_tensorflow()
    from vdb_tf.training.runner import Progress, train

    def show(progress: Progress) -> None:
        bar.update(progress.step, progress.total_steps)
        if progress.row:
            out.print(summary.epoch_line(progress.row, progress.epochs), f" {bar.remaining}")

    with Bar() as bar:
        trained = train(
            settings,
            checkpoint_dir=flags.checkpoint_dir,
            data_dir=flags.data_dir,
            distribute=flags.distribute,
            on_progress=show,
        )
    metrics = trained.metrics
    summary.print_scores(metrics)
    if (target := settings.target_rate_bits) and abs(metrics["train_rate_bits"] / target - 1) > 0.05:
        out.print(
            f"\nThe rate missed its target of {target:g} bits: it needs more epochs, or is out of this model's reach."
        )
    if metrics["eval_samples"] != settings.eval_samples:
        out.print(f"\nThese are the stored scores. For L = {settings.eval_samples}, run evaluate with --eval_samples.")
    out.print(f"\nTraining to epoch {metrics['epochs']} took {metrics['seconds']:.0f} s. The run's files:")
    for path in (
        trained.model_path,
        trained.metrics_path,
        trained.history_path,
        *sorted(trained.path.glob("[!.]*.png")),
    ):
        out.print(f"  {path}")
