"""`train(settings)`: a run from start to finish, in a folder that survives being killed at any moment."""

import dataclasses
import functools
import logging
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from vdb_tf import data, files
from vdb_tf.errors import InputError, VdbError
from vdb_tf.evaluation.scorer import Scorer
from vdb_tf.model import load_model
from vdb_tf.reporting.training_figure import draw_training
from vdb_tf.runs.folder import Run
from vdb_tf.runs.settings import Settings
from vdb_tf.training import checkpoints, devices
from vdb_tf.training.building import build_model
from vdb_tf.training.trainer import Trainer

SCORED_TRAINING_EXAMPLES = 10_000

log = logging.getLogger(__name__)


class DivergedError(VdbError):
    """The loss or a weight stopped being finite."""


class Progress(NamedTuple):
    """`row` is the new row of the history when an epoch has just ended, and None within one."""

    step: int
    total_steps: int
    row: dict[str, Any] | None = None


def train(
    settings: Settings,
    *,
    checkpoint_dir: str | Path | None = None,
    data_dir: str | Path | None = None,
    distribute: str = "none",
    on_progress: Callable[[Progress], object] = lambda progress: None,
) -> Run:
    """Trains, resumes or extends a run, and returns its folder. A finished run is returned as it is."""
    dataset = data.load(settings.dataset, data_dir)
    run = Run(checkpoint_dir or Path("runs") / settings.folder_name(dataset.fingerprint))
    run.check_is(settings, dataset.fingerprint)
    run.mention_other_code()
    if run.is_finished(settings.epochs):
        log.info("This run is already finished.")
        return run
    runner = _Runner(run, settings, dataset, devices.strategy(distribute))
    with run.locked():
        run.check_is(settings, dataset.fingerprint)  # Another process may have taken the folder meanwhile.
        runner.resume()
        while len(runner.history) < settings.epochs:
            runner.epoch(on_progress)
        runner.finish()
    return run


class _Runner:
    def __init__(self, run: Run, settings: Settings, dataset: data.Dataset, strategy: tf.distribute.Strategy) -> None:
        self.run, self.settings, self.dataset = run, settings, dataset
        self.device = devices.describe(strategy)
        with strategy.scope():
            self.model = build_model(settings, dataset)
        self.trainer = Trainer(self.model, dataset.train, settings)
        self.scorer = Scorer(self.model)
        fixed_rows = dataset.train.canonical_order[:SCORED_TRAINING_EXAMPLES]
        self.scored = {"train": dataset.train.take(fixed_rows), "test": dataset.test}
        self.history: checkpoints.History = []

    def resume(self) -> None:
        run, epochs = self.run, self.settings.epochs
        if run.checkpoint_path.exists():
            self.history = checkpoints.restore(run.checkpoint_path, self.trainer.state)
        elif run.model_path.exists():
            raise InputError(f"{run.path} has a model but no checkpoint to go on from; choose another --checkpoint_dir")
        if len(self.history) > epochs:
            raise InputError(
                f"{run.path} has had {len(self.history)} epochs, and can't go back to {epochs}; choose another --checkpoint_dir"
            )
        run.begin(self.settings, self.dataset.describe(), self.device)
        log.info("Training in %s, on %s, in %s.", run.path, self.device, self.settings.precision)
        if self.history:
            log.info("Going on from epoch %d.", len(self.history))

    def epoch(self, on_progress: Callable[[Progress], object]) -> None:
        trainer, number = self.trainer, len(self.history) + 1
        total_steps = self.settings.epochs * trainer.steps_per_epoch
        row: dict[str, Any] = {"epoch": number, "learning_rate": float(self.model.optimizer.learning_rate)}
        started = time.perf_counter()
        row["loss_bits"] = trainer.epoch(lambda step: on_progress(Progress(step, total_steps))) / math.log(2)
        trained = time.perf_counter()
        with trainer.average.in_place():
            row |= self._scores(self.scorer)
        row |= {
            "training_seconds": round(trained - started, 3),
            "scoring_seconds": round(time.perf_counter() - trained, 3),
        }
        state = [variable.numpy() for variable in trainer.state]
        if not all(np.isfinite(values).all() for values in [*state, *row.values()] if values is not None):
            self.run.mark("diverged")
            kept = (
                f"{self.run.path} keeps the checkpoint of epoch {number - 1}"
                if self.history
                else "there is no earlier checkpoint"
            )
            raise DivergedError(
                f"the run diverged in epoch {number}: the loss or a weight is not finite, and {kept}. Try a lower --learning_rate"
            )
        self.history.append(row)
        checkpoints.save(self.run.checkpoint_path, state, self.history)
        self.run.write_history(self.history)
        self._write_events(row)
        on_progress(Progress(number * trainer.steps_per_epoch, total_steps, row))

    def finish(self) -> None:
        """Saves a float32 model with no optimiser, and scores that very file."""
        run = self.run
        final = build_model(dataclasses.replace(self.settings, precision="float32"), self.dataset)
        with self.trainer.average.in_place():
            final.set_weights(self.model.get_weights())
        with files.atomic(run.model_path) as partial:
            final.save(partial)
            scores = self._scores(Scorer(load_model(partial)))
        seconds = round(sum(row["training_seconds"] + row["scoring_seconds"] for row in self.history), 1)
        files.write_json(run.metrics_path, {"epochs": len(self.history), "seconds": seconds, **scores})
        run.write_history(self.history)
        draw_training(run.history, run.figure_path)
        run.mark("finished")

    def _scores(self, scorer: Scorer) -> dict[str, Any]:
        scores = {"eval_samples": scorer.eval_samples}
        for name, split in self.scored.items():
            scores |= scorer.score(split.images, split.labels).named(name)
        return scores

    def _write_events(self, row: dict[str, Any]) -> None:
        with self._events.as_default(step=row["epoch"]):
            for name, value in row.items():
                if value is not None and name != "epoch":
                    tf.summary.scalar(name, value)
        self._events.flush()

    @functools.cached_property
    def _events(self) -> tf.summary.SummaryWriter:
        return tf.summary.create_file_writer(str(self.run.events_path))
