"""Runs many jobs, and leaves a record of each."""

import dataclasses
import itertools
import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from vdb_tf import checks, corruptions, data, files
from vdb_tf.corruptions import SOURCES
from vdb_tf.environment import import_tensorflow
from vdb_tf.errors import InputError
from vdb_tf.experiments import workers as pools
from vdb_tf.experiments.jobs import METHOD, Job, benchmark_for, grid, task_for
from vdb_tf.experiments.scouting import scout
from vdb_tf.experiments.survey import survey
from vdb_tf.runs import presets, provenance
from vdb_tf.runs.records import Record, record_path
from vdb_tf.runs.settings import Settings

_COMPARED = set(METHOD) - {"schedule", "encoder_steps"}  # An ensemble needs more epochs on the sequential schedule.

log = logging.getLogger(__name__)


@dataclasses.dataclass
class Outcome:
    """The record of each run that is finished, and the cause of each failure, by run id and in the jobs' order."""

    records: dict[str, Record] = dataclasses.field(default_factory=dict)
    failures: dict[str, str] = dataclasses.field(default_factory=dict)


def jobs_over(
    axes: Mapping[str, Iterable[Any]], corruptions: str | None = None, data_dir: str | Path | None = None
) -> list[Job]:
    """A job for every choice of one value for each setting in `axes`. The other settings suit the data.

    What `train` would choose on held-out data is chosen here, which takes some training. Jobs that differ only in the
    objective, β, M, the seed or the tag share one such choice, unless their β is "auto".

    Args:
        axes: Values by the names of `Settings`, such as `{"dataset": ["patients.csv"], "target": ["outcome"],
            "beta": [1e-3, 1e-2]}`.
        corruptions: "official" or "regenerated", to score each run on those corrupted images too.
        data_dir: Where named data sets are kept. By default `VDB_DATA_DIR`, or else the user's cache.
    """
    for name, values in axes.items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise InputError(f"axes: expected a list of values for {name}, received {values!r}")
    compared = grid({name: values for name, values in axes.items() if name in _COMPARED})
    bases = grid({name: values for name, values in axes.items() if name not in _COMPARED})
    # A bad value is refused here, before any time goes into choosing.
    plain = [Settings(**base | given) for base, given in itertools.product(bases, compared)]
    are_settled = all(presets.suit(settings) and not settings.open for settings in plain)
    return [Job(each, corruptions) for each in (plain if are_settled else scout(_suited, bases, compared, data_dir))]


def sweep(
    jobs: Iterable[Job],
    *,
    results_dir: str | Path,
    runs_dir: str | Path = "runs",
    data_dir: str | Path | None = None,
    workers: int | None = None,
    ray_address: str | None = None,
) -> Outcome:
    """Runs the jobs in worker processes. It skips those that have a record, resumes others, and outlives a failure.

    Args:
        jobs: As `jobs_over` gives them.
        results_dir: Its folder `records` gets one JSON file for each finished run.
        runs_dir: Where the run folders go.
        data_dir: Where named data sets are kept. By default `VDB_DATA_DIR`, or else the user's cache.
        workers: Local processes. By default one for each GPU, or else one for each core, up to 8.
        ray_address: A Ray cluster to use instead. It needs the `ray` extra.

    Returns:
        An object with two dictionaries by the name of the run: `records`, each with that run's `settings`, `metrics`
        and `history`, and `failures`, each a cause in one line.
    """
    results, runs = Path(results_dir).expanduser(), Path(runs_dir).expanduser().resolve()
    sources = files.data_dir(data_dir).resolve()
    if workers is not None:
        checks.integer("workers", workers)
    outcome, tasks, named = Outcome(), {}, _by_run_id(jobs, results, sources)
    for name, job in named.items():
        if path := _existing_record(results, name, job):
            outcome.records[name] = Record.read(path)
        else:
            tasks[name] = task_for(job, runs / name, sources)
    log.info("Runs: %d finished, %d to do.", len(outcome.records), len(tasks))
    code = [provenance.code_fingerprint()]
    if older := sum(record.config["code"] != code for record in outcome.records.values()):
        log.warning("Of the finished ones, %d came from other code. For fresh ones, give a new --results_dir.", older)
    if not tasks:
        return outcome

    for folder in (runs, results):
        folder.mkdir(parents=True, exist_ok=True)
    ended = pools.on_ray(tasks, ray_address) if ray_address else pools.locally(tasks, workers, runs / "workers.log")
    for number, (name, result) in enumerate(ended, start=1):
        if isinstance(result, Record):
            result.write(results)
            outcome.records[name] = result
            log.info("[%d/%d] Finished %s", number, len(tasks), name)
        else:
            outcome.failures[name] = (str(result).strip() or repr(result)).splitlines()[0]
            log.warning("[%d/%d] FAILED %s: %s", number, len(tasks), name, outcome.failures[name])
    return Outcome({name: outcome.records[name] for name in named if name in outcome.records}, outcome.failures)


def _suited(bases: list[dict[str, Any]], compared: list[dict[str, Any]], data_dir: str | Path | None) -> list[Settings]:
    import_tensorflow()
    from vdb_tf.training import search
    from vdb_tf.training.building import Blueprint
    from vdb_tf.training.defaults import settings_for
    from vdb_tf.training.frozen import FrozenPart

    def chosen(settings: Settings, replaced: Iterable[str] = ()) -> Settings:
        if set(settings.open) <= set(replaced):
            return settings
        blueprint, dataset = Blueprint(settings), data.load_for(settings, data_dir)
        return settings.with_values(search.choices(blueprint, dataset, FrozenPart(blueprint, dataset)))

    shared = [chosen(settings_for(base, data_dir), compared[0]) for base in bases]
    return [chosen(dataclasses.replace(settings, **given)) for settings in shared for given in compared]


def _by_run_id(jobs: Iterable[Job], results: Path, data_dir: Path) -> dict[str, Job]:
    """Each run once. Missing data and missing archives are found out here, before any training."""
    about_data = logging.getLogger("vdb_tf.data")
    level = about_data.level
    about_data.setLevel(logging.WARNING)  # `jobs_over` has said how the data is read.
    try:
        surveyed = scout(survey, list(jobs), data_dir, True)
    finally:
        about_data.setLevel(level)
    needed = {
        (benchmark_for(each.settings.dataset, each.data.input_shape), each.job.corruptions)
        for each in surveyed
        if each.job.corruptions and not _existing_record(results, each.run_id, each.job)
    }
    for benchmark, source in needed:
        if checks.choice("corruptions", source, SOURCES) == "official":
            corruptions.official(benchmark, data_dir)
    return {each.run_id: each.job for each in surveyed}


def _existing_record(results: Path, name: str, job: Job) -> Path | None:
    acceptable = [job.corruptions] if job.corruptions else [None, *SOURCES]
    return next((path for source in acceptable if (path := record_path(results, name, source)).exists()), None)
