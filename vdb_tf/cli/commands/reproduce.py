"""Writes the paper's tables and figures from records, and with --scale first trains what is missing.

A record is the JSON file of scores that a finished run leaves; the repository comes with some. Tables go to the
terminal and to Markdown, CSV and LaTeX; figures to PNG and PDF. Runs that differ in data, epochs, precision or the
source of their corruptions are never pooled.

  vdb reproduce
  vdb reproduce --scale=smoke --only=table1
  vdb reproduce --scale=paper --only=table2 --seed=0,1 --dry_run
"""

from pathlib import Path
from typing import TYPE_CHECKING

from absl import flags as absl_flags

import vdb_tf
from vdb_tf.cli import options, sweeping
from vdb_tf.cli.console import out
from vdb_tf.errors import InputError

if TYPE_CHECKING:
    from vdb_tf.runs.records import Record

_NARROWING = ("beta", "num_samples", "latent_dim", "objective", "schedule")
_COMMITTED = Path(vdb_tf.__file__).parent.parent / "results"


def define_flags(flags: absl_flags.FlagValues) -> None:
    absl_flags.DEFINE_list(
        "only",
        [],
        "Some of table1, table2, table3, figure2, figure2a to figure2d, figure3 and figure4. By default, all.",
        flag_values=flags,
    )
    absl_flags.DEFINE_string(
        "scale",
        None,
        "How much to train: paper (its grid, epochs and repetitions: hundreds of core-hours), short (20 epochs, 5 for "
        "CIFAR-10, one seed), or smoke (the bundled sample: a few minutes, offline). Without it, nothing is trained.",
        flag_values=flags,
    )
    absl_flags.DEFINE_string(
        "results_dir",
        None,
        "The folder that holds records/. By default the checkout's results/; for a smoke run or outside a checkout, "
        "--output_dir.",
        flag_values=flags,
    )
    options.define(flags, "output_dir", "runs/reproduction")
    for name in ("epochs", "precision", "corruptions"):
        options.define(flags, name, more="With --scale, it replaces the default; without, it selects records.")
    for name in _NARROWING:
        sweeping.define_axis(flags, name, "With --scale, train only the runs with these values.")
    sweeping.define_axis(flags, "seed", "With --scale, train these seeds; without, show only these.")
    sweeping.define_axis(flags, "encoder_steps", "With --scale, the values for Figure 4; by default 5,10.")
    sweeping.define_flags(flags)


def run(flags: absl_flags.FlagValues) -> None:
    from vdb_tf.experiments import reproduction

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
        records = reproduction.comparable(_read(results_dir, seeds), jobs, outcome.records.values())
    else:
        if stray := [name for name in (*_NARROWING, "encoder_steps", "dry_run") if flags[name].value]:
            raise InputError(f"--{stray[0]} is about what to train, so it needs --scale")
        records = reproduction.select(_read(results_dir, seeds), **chosen)
        if not records:
            raise InputError(
                f"{results_dir / 'records'} has no such records; give --results_dir, or train with --scale"
            )

    written = []
    for name in names:
        table, paths = reproduction.draw(name, records, output_dir)
        written += paths
        if table:
            sweeping.show(table)
    out.print(f"\nWrote to {output_dir}: {', '.join(path.name for path in written) or 'nothing'}")
    if outcome:
        sweeping.check_all_finished(outcome)


def _read(results_dir: Path, seeds: list[int]) -> list[Record]:
    from vdb_tf.runs.records import read_records

    return [record for record in read_records(results_dir) if not seeds or record.settings.seed in seeds]
