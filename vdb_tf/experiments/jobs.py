"""One unit of a sweep: what is asked for, and how a worker process does it."""

import dataclasses
import functools
import itertools
import traceback
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from vdb_tf import data
from vdb_tf.corruptions import BENCHMARKS
from vdb_tf.data.sources import path_of
from vdb_tf.environment import import_tensorflow
from vdb_tf.errors import InputError, VdbError, out_of_memory
from vdb_tf.runs.declaring import HUB, is_pretrained
from vdb_tf.runs.folder import Run
from vdb_tf.runs.records import Record, run_id
from vdb_tf.runs.settings import Settings

POSTERIORS = 5000  # As many as Figure 4 draws.
METHOD = ("objective", "beta", "num_samples", "schedule", "encoder_steps", "seed", "tag")


@dataclasses.dataclass(frozen=True)
class Job:
    """A run and, if `corruptions` is "official" or "regenerated", its scores on those."""

    settings: Settings
    corruptions: str | None = None


def grid(axes: Mapping[str, Iterable[Any]]) -> list[dict[str, Any]]:
    """Every choice of one value from each axis. The last axis changes fastest."""
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def benchmark_for(dataset: str, input_shape: tuple[int, ...]) -> str:
    for benchmark in BENCHMARKS.values():
        if benchmark.image_shape == input_shape:
            return benchmark.name
    raise InputError(f"corruptions: no benchmark has the shape of {dataset}, {input_shape}")


def by_content(settings: Settings) -> Settings:
    """The settings as a run stores them: a backbone or a decoder counts by its content, not by its file's name."""
    if not _files_of(settings):
        return settings
    import_tensorflow()
    from vdb_tf.training.building import Blueprint

    return Blueprint(_with_full_paths(settings)).settings


def task_for(job: Job, folder: Path, data_dir: Path) -> Callable[[], Record]:
    """What a worker calls. It finds the same files in any working directory, as on another node of a cluster."""
    own = path_of(job.settings.dataset)
    location = str(own.absolute()) if own else job.settings.dataset
    job = dataclasses.replace(job, settings=_with_full_paths(job.settings))
    return functools.partial(perform, job, location, folder, data_dir)


def perform(job: Job, location: str, folder: Path, data_dir: Path) -> Record:
    """Trains or resumes the run that `folder` is named after, on the data at `location`, and scores it."""
    try:
        return _perform(job, location, folder, data_dir)
    except Exception as error:  # As plain text, since its class might need TensorFlow to reach the sweep.
        traceback.print_exc()
        cause = out_of_memory(error) or (str(error) if isinstance(error, VdbError) else repr(error))
        raise VdbError(cause) from None


def _perform(job: Job, location: str, folder: Path, data_dir: Path) -> Record:
    import_tensorflow()
    from vdb_tf.evaluation.robustness import corruption_report
    from vdb_tf.training.runner import train

    settings, report = job.settings, None
    dataset = data.load_for(dataclasses.replace(settings, dataset=location), data_dir)
    if run_id(by_content(settings), dataset.fingerprint) != folder.name:
        raise InputError(f"{settings.dataset} or the network has changed since the sweep began; start the sweep again")
    run = train(settings, checkpoint_dir=folder, dataset=dataset)
    if job.corruptions:
        benchmark = benchmark_for(dataset.name, dataset.input_shape)
        whole = corruption_report(benchmark, [run], [], job.corruptions, data_dir, settings.eval_samples)
        (report,) = whole["runs"].values()
    return Record.of(run, report, _posteriors(run, dataset.test) if settings.latent_dim == 2 else None)


def _files_of(settings: Settings) -> dict[str, str]:
    """The settings that name a file or a folder."""
    parts = {name: value for name in ("network", "decoder") if (value := getattr(settings, name)).endswith(".keras")}
    is_folder = is_pretrained(settings.network) and not settings.network.startswith(HUB)
    return parts | ({"network": settings.network} if is_folder else {})


def _with_full_paths(settings: Settings) -> Settings:
    full: dict[str, Any] = {name: str(Path(file).expanduser().absolute()) for name, file in _files_of(settings).items()}
    return dataclasses.replace(settings, **full)


def _posteriors(run: Run, test: data.Split) -> dict[str, list[Any]]:
    from vdb_tf.model import load_model

    model, rows = load_model(run.model_path), np.arange(min(POSTERIORS, len(test)))
    parts = [model.encode(np.asarray(test.images[batch])) for batch in np.array_split(rows, 1 + len(rows) // 250)]

    def rounded(statistic: str) -> list[list[float]]:
        return [[float(f"{v:.4g}") for v in row] for part in parts for row in getattr(part, statistic)().numpy()]

    return {"mean": rounded("mean"), "stddev": rounded("stddev"), "label": test.labels[rows].tolist()}
