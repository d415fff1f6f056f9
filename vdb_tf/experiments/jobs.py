"""One unit of a sweep: what is asked for, and how a worker process does it."""

import dataclasses
import itertools
import traceback
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from vdb_tf import data
from vdb_tf.corruptions import BENCHMARKS
from vdb_tf.errors import InputError, VdbError
from vdb_tf.runs.folder import Run
from vdb_tf.runs.records import Record
from vdb_tf.runs.settings import Settings

POSTERIORS = 5000  # As many as Figure 4 draws.


@dataclasses.dataclass(frozen=True)
class Job:
    """A run and, if `corruptions` is "official" or "regenerated", its scores on those."""

    settings: Settings
    corruptions: str | None = None


def grid(axes: Mapping[str, Iterable[Any]]) -> list[dict[str, Any]]:
    """Every choice of one value from each axis. The last axis changes fastest."""
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def benchmark_for(dataset: data.Dataset) -> str:
    for benchmark in BENCHMARKS.values():
        if benchmark.image_shape == dataset.input_shape:
            return benchmark.name
    raise InputError(f"corruptions: no benchmark has the shape of {dataset.name}, {dataset.input_shape}")


def perform(job: Job, folder: Path, data_dir: Path) -> Record:
    """Trains or resumes the run in `folder`, and scores it. Only workers call this, so only they load TensorFlow."""
    try:
        return _perform(job, folder, data_dir)
    except Exception as error:  # As plain text, since its class might need TensorFlow to reach the sweep.
        traceback.print_exc()
        raise VdbError(str(error) if isinstance(error, VdbError) else repr(error)) from None


def _perform(job: Job, folder: Path, data_dir: Path) -> Record:
    from vdb_tf.evaluation.robustness import evaluate_corruptions
    from vdb_tf.training.runner import train

    settings, report = job.settings, None
    dataset = data.load_for(settings, data_dir)
    run = train(settings, checkpoint_dir=folder, dataset=dataset)
    if job.corruptions:
        options: dict[str, Any] = {
            "corruptions": job.corruptions,
            "data_dir": data_dir,
            "eval_samples": settings.eval_samples,
        }
        (report,) = evaluate_corruptions(benchmark_for(dataset), [folder], **options)["runs"].values()
    return Record.of(run, report, _posteriors(run, dataset.test) if settings.latent_dim == 2 else None)


def _posteriors(run: Run, test: data.Split) -> dict[str, list[Any]]:
    from vdb_tf.model import load_model

    model, rows = load_model(run.model_path), np.arange(min(POSTERIORS, len(test)))
    parts = [model.encode(np.asarray(test.images[batch])) for batch in np.array_split(rows, 1 + len(rows) // 250)]

    def rounded(statistic: str) -> list[list[float]]:
        return [[float(f"{v:.4g}") for v in row] for part in parts for row in getattr(part, statistic)().numpy()]

    return {"mean": rounded("mean"), "stddev": rounded("stddev"), "label": test.labels[rows].tolist()}
