"""What a sweep would do, and roughly how long it would take. Named data sets need not be present."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path

from vdb_tf import data
from vdb_tf.experiments.jobs import Job
from vdb_tf.runs.records import read_records
from vdb_tf.runs.settings import Settings

TRAINING_EXAMPLES = {"mnist": 60_000, "mnist_sample": 4_000, "cifar10": 50_000}

# On one core of the machine in docs/performance.md, with the scoring of each epoch, on the paper's image sizes.
SECONDS_PER_100_EXAMPLES = {
    ("mlp", "float32"): 0.0155,
    ("mlp", "mixed_bfloat16"): 0.012,
    ("resnet20", "float32"): 0.21,  # From the next, and the ratio of their steps in the benchmark
    ("resnet20", "mixed_bfloat16"): 0.15,
}
SECONDS_PER_RUN = 5
SECONDS_FOR_CORRUPTIONS = {"mlp": 8, "resnet20": 490}


@dataclasses.dataclass(frozen=True)
class Planned:
    """`core_seconds` is None for a network or precision that hasn't been timed."""

    job: Job
    finished: bool
    core_seconds: float | None


def plan(jobs: Iterable[Job], results_dir: Path, data_dir: str | Path | None = None) -> list[Planned]:
    """Each run once. One counts as finished if a record has its settings; the sweep itself also checks the data."""
    finished = {
        (_key(record.settings), source) for record in read_records(results_dir) for source in (None, record.source)
    }
    unique: dict[str, Job] = {}
    for job in jobs:
        if job.corruptions or _key(job.settings) not in unique:
            unique[_key(job.settings)] = job
    sizes = dict(TRAINING_EXAMPLES)
    planned = []
    for key, job in unique.items():
        if job.settings.dataset not in sizes:
            sizes[job.settings.dataset] = len(data.load_for(job.settings, data_dir).train)
        planned.append(Planned(job, (key, job.corruptions) in finished, _seconds(job, sizes[job.settings.dataset])))
    return planned


def _key(settings: Settings) -> str:
    return repr(dataclasses.asdict(settings) | {"encoder_steps": settings.identity.get("encoder_steps")})


def _seconds(job: Job, examples: int) -> float | None:
    settings = job.settings
    if (rate := SECONDS_PER_100_EXAMPLES.get((settings.network, settings.precision))) is None:
        return None
    corruptions = SECONDS_FOR_CORRUPTIONS[settings.network] if job.corruptions else 0
    return SECONDS_PER_RUN + corruptions + rate * settings.epochs * examples / 100
