"""Which run each job stands for, given the data and the backbones as they are now."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from vdb_tf import data
from vdb_tf.data.publishers import PUBLISHERS
from vdb_tf.experiments.jobs import METHOD, Job, by_content
from vdb_tf.runs.records import run_id
from vdb_tf.runs.settings import Settings

_OF_TRAINING = {*METHOD, "latent_dim", "recipe", "epochs", "batch_size", "learning_rate", "precision", "eval_samples"}
_OF_TRAINING |= {"augment", "prior", "posterior", "decoder", "target_rate_bits", "beta_warmup", "initial_stddev"}
_OF_TRAINING |= {"freeze_backbone"}


class Facts(NamedTuple):
    """Of a data set. They are unknown if it would have to be downloaded first."""

    fingerprint: str | None = None
    training_examples: int | None = None
    input_shape: tuple[int, ...] = ()


@dataclasses.dataclass(frozen=True)
class Surveyed:
    """`settings` are the job's, as its run will store them."""

    job: Job
    settings: Settings
    data: Facts

    @property
    def run_id(self) -> str:
        return run_id(self.settings, self.data.fingerprint or "")


def survey(jobs: Iterable[Job], data_dir: Path, download: bool) -> list[Surveyed]:
    """Each run once. This may start TensorFlow, so it is called through `scout`."""
    found: dict[str, Surveyed] = {}
    facts: dict[tuple[object, ...], Facts] = {}
    for job in jobs:
        key = _choice_of_data(job.settings)
        if key not in facts:
            facts[key] = _facts(job.settings, data_dir, download)
        each = Surveyed(job, by_content(job.settings), facts[key])
        if job.corruptions or each.run_id not in found:
            found[each.run_id] = each
    return list(found.values())


def _choice_of_data(settings: Settings) -> tuple[object, ...]:
    """Every setting but those that are known to leave the data alone, so that a new one can't be overlooked."""
    return tuple(repr(value) for name, value in dataclasses.asdict(settings).items() if name not in _OF_TRAINING)


def _facts(settings: Settings, data_dir: Path, download: bool) -> Facts:
    publisher = PUBLISHERS.get(settings.dataset)
    if publisher and not download and publisher.read(data_dir) is None:
        return Facts()
    dataset = data.load_for(settings, data_dir)
    return Facts(dataset.fingerprint, len(dataset.train), dataset.input_shape)
