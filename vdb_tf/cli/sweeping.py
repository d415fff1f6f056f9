"""What `sweep` and `reproduce` share."""

import warnings
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl import flags as absl_flags

from vdb_tf.cli import options
from vdb_tf.cli.console import out, print_table
from vdb_tf.errors import InputError, VdbError
from vdb_tf.runs.settings import AUTO, DECLARED

if TYPE_CHECKING:
    from vdb_tf.experiments.jobs import Job
    from vdb_tf.experiments.sweep import Outcome
    from vdb_tf.reporting.tables import Table


def define_flags(flags: absl_flags.FlagValues) -> None:
    absl_flags.DEFINE_string(
        "runs_dir", "runs", "Where the run folders go. On Ray, all nodes share it.", flag_values=flags
    )
    options.define(flags, "data_dir")
    absl_flags.DEFINE_integer(
        "workers",
        None,
        "Local processes. By default, one for each GPU, or else for each core, up to 8.",
        flag_values=flags,
    )
    absl_flags.DEFINE_string(
        "ray_address", None, "Run on this Ray cluster. It needs the `ray` extra.", flag_values=flags
    )
    absl_flags.DEFINE_bool(
        "dry_run", False, "List the runs and estimate their time, but train nothing.", flag_values=flags
    )


def define_axis(flags: absl_flags.FlagValues, name: str, more: str = "") -> None:
    """A training flag that takes several values, with commas between them."""
    absl_flags.DEFINE_list(name, [], f"{DECLARED[name].help} {more}".strip(), flag_values=flags)


def axis(flags: absl_flags.FlagValues, name: str) -> list[Any]:
    kind = DECLARED[name].kind
    try:
        return [AUTO if (name, value) == ("beta", AUTO) else kind(value) for value in getattr(flags, name)]
    except ValueError as error:
        raise InputError(f"{name}: expected {kind.__name__} values with commas between them; {error}") from error


def run_jobs(flags: absl_flags.FlagValues, jobs: Sequence[Job], results_dir: Path) -> Outcome:
    from vdb_tf.experiments.sweep import sweep

    warnings.filterwarnings("ignore", "A worker was restarted", module="loky")  # Between runs, to free memory.
    passed = {name: getattr(flags, name) for name in ("runs_dir", "data_dir", "workers", "ray_address")}
    return sweep(jobs, results_dir=results_dir, **passed)


def print_plan(flags: absl_flags.FlagValues, jobs: Sequence[Job], results_dir: Path) -> None:
    from vdb_tf.experiments.planning import plan

    planned = plan(jobs, results_dir, flags.data_dir)
    for each in planned:
        scored = f"  # then {each.job.corruptions} corruptions" if each.job.corruptions else ""
        out.print(f"{'finished' if each.finished else 'to do':<9} {each.job.settings.command()}{scored}")
    to_do = [each.core_seconds for each in planned if not each.finished]
    hours = sum(seconds for seconds in to_do if seconds) / 3600
    untimed = f" That leaves out {to_do.count(None)} runs of a kind that hasn't been timed." if None in to_do else ""
    cost = f"about {hours:.2f} core-hours on an AMD EPYC with bfloat16 instructions"
    out.print(f"\n{len(planned)} runs, {len(to_do)} to do: {cost}.{untimed}")
    for precision, count in Counter(other for each in planned for other in each.other_precisions).items():
        out.print(f"Of those to do, {count} have a record that differs only in precision: --precision={precision}.")
    for dataset in sorted({each.job.settings.dataset for each in planned if each.finished and not each.data_is_here}):
        out.print(f"{dataset} isn't in --data_dir, so its records were matched by their settings and its size.")


def show(table: Table) -> None:
    header, *rows = table.texts
    out.print(f"\n{table.caption}\n")
    print_table(header, rows)


def check_all_finished(outcome: Outcome) -> None:
    if outcome.failures:
        count, first = len(outcome.failures), next(iter(outcome.failures.values()))
        raise VdbError(f"of the runs, {count} failed, and the same command tries them again. The first cause: {first}")
