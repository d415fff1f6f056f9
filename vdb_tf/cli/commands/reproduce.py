"""Writes the paper's tables and figures from records, and with --scale first trains what is missing.

Tables go to the terminal and to Markdown, CSV and LaTeX; figures to PNG and PDF. Runs that differ in data, epochs,
precision or the source of their corruptions are never pooled.
"""

from pathlib import Path

from absl import flags as absl_flags

import vdb_tf
from vdb_tf.cli import options, sweeping
from vdb_tf.cli.console import out
from vdb_tf.errors import InputError

_NARROWING = ("beta", "num_samples", "latent_dim", "objective", "schedule")
_COMMITTED = Path(vdb_tf.__file__).parent.parent / "results"


def define_flags(flags: absl_flags.FlagValues) -> None:
    absl_flags.DEFINE_list(
        "only",
        [],
        "Some of table1, table2, table3, figure2, figure2a to figure2d, figure3 and figure4.",
        flag_values=flags,
    )
    absl_flags.DEFINE_string(
        "scale",
        None,
        "paper (its grid, epochs and repetitions), short (20 epochs, 5 for CIFAR-10, one seed), or smoke (the bundled "
        "sample and regenerated corruptions: a few minutes, offline). Without it, nothing is trained.",
        flag_values=flags,
    )
    absl_flags.DEFINE_string(
        "results_dir",
        None,
        "Holds records/. By default the checkout's results/; for a smoke run or outside a checkout, --output_dir.",
        flag_values=flags,
    )
    options.define(flags, "output_dir", "runs/reproduction")
    for name in ("epochs", "precision", "corruptions"):
        options.define(flags, name, more="With --scale, it replaces the default; without, it selects records.")
    for name in _NARROWING:
        sweeping.define_axis(flags, name, "Train only the runs with these values.")
    sweeping.define_axis(flags, "seed", "Use these, and not the scale's.")
    sweeping.define_axis(flags, "encoder_steps", "Those of Figure 4: by default 5,10. The paper's text also has 20.")
    sweeping.define_flags(flags)


def run(flags: absl_flags.FlagValues) -> None:
    from vdb_tf.experiments import reproduction
    from vdb_tf.runs.records import read_records

    output_dir, names = Path(flags.output_dir).expanduser(), flags.only or reproduction.EVERYTHING
    in_checkout = (_COMMITTED / "records").is_dir() and flags.scale != "smoke"
    results_dir = Path(flags.results_dir or (_COMMITTED if in_checkout else output_dir)).expanduser()
    for name in names:
        reproduction.paths_of(name, output_dir)  # A file in the way is found before any training.
    chosen = {name: getattr(flags, name) for name in ("epochs", "precision", "corruptions")}
    seeds, outcome = sweeping.axis(flags, "seed"), None
    if flags.scale:
        keep = {name: values for name in _NARROWING if (values := sweeping.axis(flags, name))}
        steps = sweeping.axis(flags, "encoder_steps")
        jobs = reproduction.jobs_for(flags.scale, names, keep=keep, seeds=seeds, encoder_steps=steps, **chosen)
        if not jobs:
            raise InputError(f"these flags leave no run of {', '.join(names)} at the scale {flags.scale}")
        if flags.dry_run:
            return sweeping.print_plan(flags, jobs, results_dir)
        outcome = sweeping.run_jobs(flags, jobs, results_dir)
        records = reproduction.comparable(read_records(results_dir), jobs, outcome.records.values())
    else:
        if stray := [name for name in (*_NARROWING, "encoder_steps", "dry_run") if flags[name].value]:
            raise InputError(f"--{stray[0]} is about what to train, so it needs --scale")
        records = reproduction.select(read_records(results_dir), **chosen)
        if not records:
            raise InputError(
                f"{results_dir / 'records'} has no such records; give --results_dir, or train with --scale"
            )

    written = []
    for name in names:
        table, paths = reproduction.draw(
            name, [r for r in records if not seeds or r.settings.seed in seeds], output_dir
        )
        written += paths
        if table:
            sweeping.show(table)
    out.print(f"\nWrote to {output_dir}: {', '.join(path.name for path in written) or 'nothing'}")
    if outcome:
        sweeping.check_all_finished(outcome)
