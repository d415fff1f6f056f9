"""What a sweep would do, and roughly how long it would take. Named data sets need not be present."""

import collections
import dataclasses
import operator
from collections.abc import Iterable
from pathlib import Path

from vdb_tf import files
from vdb_tf.experiments.jobs import Job
from vdb_tf.experiments.scouting import scout
from vdb_tf.experiments.survey import Surveyed, survey
from vdb_tf.runs.records import Record, read_records, run_id
from vdb_tf.runs.settings import Settings

TRAINING_EXAMPLES = {"mnist": 60_000, "fashion_mnist": 60_000, "cifar10": 50_000}

# On one core of an AMD EPYC with bfloat16 instructions, with the scoring of each epoch, at the paper's sizes.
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
    """`core_seconds` is None for a network or precision that hasn't been timed.

    `data_is_here` is False for a public data set that is yet to be downloaded. Its records are then known by the
    number of their examples. `other_precisions` are those of the records that differ from this run in nothing else.
    """

    job: Job
    finished: bool
    core_seconds: float | None
    data_is_here: bool
    other_precisions: frozenset[str]


def plan(jobs: Iterable[Job], results_dir: str | Path, data_dir: str | Path | None = None) -> list[Planned]:
    """Each run once. One counts as finished if a record has its settings and its data."""
    records = collections.defaultdict(list)
    for record in read_records(results_dir):
        records[_key(record.settings)].append(record)
    planned = []
    for each in scout(survey, list(jobs), files.data_dir(data_dir), False):
        job, examples = each.job, each.data.training_examples or TRAINING_EXAMPLES.get(each.settings.dataset, 0)
        done = {record.settings.precision for record in records[_key(each.settings)] if _serves(record, each, examples)}
        finished = job.settings.precision in done
        others = frozenset(() if finished else done)
        planned.append(Planned(job, finished, _seconds(job, examples), each.data.fingerprint is not None, others))
    return planned


def _key(settings: Settings) -> str:
    return run_id(dataclasses.replace(settings, precision="float32"), "")


def _serves(record: Record, wanted: Surveyed, examples: int) -> bool:
    if wanted.job.corruptions not in (None, record.source):
        return False
    if wanted.data.fingerprint:
        return record.fingerprint == wanted.data.fingerprint
    stored, choice = record.config["data"], operator.attrgetter("dataset", "image_size", "validation_fraction")
    had = stored.get("train_examples", examples) + stored.get("validation_examples", 0)
    return had == examples and choice(record.settings) == choice(wanted.settings)


def _seconds(job: Job, examples: int) -> float | None:
    settings = job.settings
    if (rate := SECONDS_PER_100_EXAMPLES.get((settings.network, settings.precision))) is None:
        return None
    corruptions = SECONDS_FOR_CORRUPTIONS[settings.network] if job.corruptions else 0
    return SECONDS_PER_RUN + corruptions + rate * settings.epochs * examples / 100
