"""`train(settings)`: a run from start to finish, in a folder that survives being killed at any moment."""

import functools
import logging
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from vdb_tf import data, files
from vdb_tf.errors import InputError, VdbError
from vdb_tf.evaluation.bounds import BoundScorer
from vdb_tf.evaluation.inspection import draw_reconstructions, scorer_for
from vdb_tf.evaluation.pruning import pruning
from vdb_tf.evaluation.scorer import Scorer
from vdb_tf.model import load_model
from vdb_tf.model.objectives import Objective
from vdb_tf.model.saving import writing_to
from vdb_tf.reporting.training_figure import draw_training
from vdb_tf.runs.folder import Run
from vdb_tf.runs.settings import AUTOENCODER, Settings
from vdb_tf.training import checkpoints, devices, earlier_models
from vdb_tf.training.building import Blueprint
from vdb_tf.training.trainer import Trainer

SCORED_TRAINING_EXAMPLES = 10_000

log = logging.getLogger(__name__)


class DivergedError(VdbError):
    """The loss or a weight stopped being finite."""


class Progress(NamedTuple):
    """`row` is the newest row of the history when an epoch has just been scored and saved, and otherwise None."""

    step: int
    total_steps: int
    row: dict[str, Any] | None = None


def train(
    settings: Settings,
    *,
    checkpoint_dir: str | Path | None = None,
    data_dir: str | Path | None = None,
    dataset: data.Dataset | None = None,
    backbone: keras.Layer | None = None,
    objective: Objective | None = None,
    distribute: str = "none",
    on_progress: Callable[[Progress], object] = lambda progress: None,
) -> Run:
    """Trains, resumes or extends a run, and returns its folder. A finished run is returned as it is.

    `dataset`, `backbone` and `objective`, if given, take the place of those that `settings` names.
    """
    strategy = devices.strategy(distribute)
    dataset = dataset or data.load_for(settings, data_dir)
    blueprint = Blueprint(settings, backbone, objective)
    settings = blueprint.settings
    run = Run(checkpoint_dir or Path("runs") / settings.folder_name(dataset.fingerprint))
    run.check_is(settings, dataset.fingerprint)
    run.mention_other_code()
    if run.is_finished(settings.epochs):
        log.info("This run is already finished.")
        return run
    runner = _Runner(run, blueprint, dataset, strategy)
    with run.locked():
        run.check_is(settings, dataset.fingerprint)  # Another process may have taken the folder meanwhile.
        runner.resume()
        while len(runner.history) < settings.epochs:
            runner.epoch(on_progress)
        runner.finish()
    return run


class _Runner:
    def __init__(self, run: Run, blueprint: Blueprint, dataset: data.Dataset, strategy: tf.distribute.Strategy) -> None:
        self.run, self.blueprint, self.settings, self.dataset = run, blueprint, blueprint.settings, dataset
        self.device = devices.describe(strategy)
        with strategy.scope():
            self.model = blueprint.build(dataset, self.settings.precision)
        self.trainer = Trainer(self.model, dataset.train, self.settings)
        # Decoding an image is slow, and the ELBO needs only one sample. The finished model is scored with L.
        self.scorer = scorer_for(self.model, eval_samples=1 if self.settings.network == AUTOENCODER else None)
        fixed_rows = dataset.train.canonical_order[:SCORED_TRAINING_EXAMPLES]
        self.scored = dataset.splits | {"train": dataset.train.take(fixed_rows)}
        # Every epoch, unless the training set is so small that scoring would take most of the time.
        self.scoring_period = math.ceil(sum(map(len, self.scored.values())) / (2 * len(dataset.train)))
        self.history: checkpoints.History = []

    def resume(self) -> None:
        run, epochs = self.run, self.settings.epochs
        elsewhere = "choose another --checkpoint_dir"
        if run.checkpoint_path.exists():
            self.history = checkpoints.restore(run.checkpoint_path, self.trainer.state)
        elif run.model_path.exists():
            raise InputError(f"{run.path} has a model but no checkpoint to go on from; {elsewhere}")
        if (done := len(self.history)) > epochs:
            raise InputError(f"{run.path} has had {done} epochs, and can't go back to {epochs}; {elsewhere}")
        run.begin(self.settings, self.dataset.describe(), self.device)
        log.info("Training in %s, on %s, in %s.", run.path, self.device, self.settings.precision)
        if done:
            log.info("Going on from epoch %d.", done)

    def epoch(self, on_progress: Callable[[Progress], object]) -> None:
        trainer, number = self.trainer, len(self.history) + 1
        total_steps = self.settings.epochs * trainer.steps_per_epoch
        row: dict[str, Any] = {"epoch": number, "learning_rate": float(self.model.optimizer.learning_rate)}
        self.history.append(row)
        started = time.perf_counter()
        row["loss_bits"] = trainer.epoch(lambda step: on_progress(Progress(step, total_steps))) / math.log(2)
        trained = time.perf_counter()
        row["training_seconds"] = round(trained - started, 3)
        self._check_finite([row["loss_bits"]])
        if number % self.scoring_period == 0 or number == self.settings.epochs:
            with trainer.average.in_place():
                row |= self._scores(self.scorer)
            row["scoring_seconds"] = round(time.perf_counter() - trained, 3)
            self._save(row)
            on_progress(Progress(number * trainer.steps_per_epoch, total_steps, row))

    def finish(self) -> None:
        """Saves a float32 model with no optimiser, and scores that very file."""
        run, test_images = self.run, self.dataset.test.images
        final = self.blueprint.build(self.dataset, "float32")
        with self.trainer.average.in_place():
            final.set_weights(self.model.get_weights())
        if self.settings.network == AUTOENCODER:
            earlier_models.keep(run)
            draw_reconstructions(final, test_images, run.path / "images.png")
        with files.atomic(run.model_path) as partial:
            final.save(partial)
            scores = self._scores(scorer_for(load_model(partial)))
            usage = pruning(final, test_images) if final.stochastic else None
        scores |= usage.named("test") if usage else {}
        seconds = sum(row["training_seconds"] + row.get("scoring_seconds", 0) for row in self.history)
        files.write_json(run.metrics_path, {"epochs": len(self.history), "seconds": round(seconds, 1), **scores})
        run.write_history(self.history)
        draw_training(run.history, run.figure_path, (usage.rate_bits, usage.active_units) if usage else None)
        run.mark("finished")

    def _scores(self, scorer: Scorer | BoundScorer) -> dict[str, Any]:
        scores = {"eval_samples": scorer.eval_samples}
        for name, split in self.scored.items():
            scores |= scorer.score(split.images, split.labels).named(name)
        return scores

    def _save(self, row: dict[str, Any]) -> None:
        scalars = {name: value for name, value in row.items() if value is not None}
        state = [variable.numpy() for variable in self.trainer.state]
        self._check_finite([*state, *scalars.values()])
        checkpoints.save(self.run.checkpoint_path, state, self.history)
        self.run.write_history(self.history)
        with writing_to(self.run.events_path), self._events.as_default(step=scalars.pop("epoch")):
            for name, value in scalars.items():
                tf.summary.scalar(name, value)

    def _check_finite(self, values: list[Any]) -> None:
        if not all(np.isfinite(value).all() for value in values):
            self.run.mark("diverged")
            kept = " The last good checkpoint is kept." if self.run.checkpoint_path.exists() else ""
            raise DivergedError(
                f"{self.run.path} diverged in epoch {len(self.history)}: the loss or a weight is not finite.{kept} "
                "Try a lower --learning_rate"
            )

    @functools.cached_property
    def _events(self) -> tf.summary.SummaryWriter:
        return tf.summary.create_file_writer(str(self.run.events_path))
