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
import pandas as pd
import tensorflow as tf

from vdb_tf import data, files
from vdb_tf.data.run_data import data_to_train, record_examples
from vdb_tf.errors import InputError, VdbError, writing_to
from vdb_tf.evaluation.baselines import baselines
from vdb_tf.evaluation.batching import over_batches
from vdb_tf.evaluation.pruning import pruning
from vdb_tf.evaluation.scorer import BaseScorer
from vdb_tf.model import load_model
from vdb_tf.model.bottleneck import Bottleneck
from vdb_tf.model.objectives import Objective
from vdb_tf.model.priors import Prior
from vdb_tf.model.saving import check_same_answers
from vdb_tf.reporting.training_figure import draw_training
from vdb_tf.runs.folder import Run
from vdb_tf.runs.settings import Settings
from vdb_tf.tasks.doubt import record_misfits
from vdb_tf.training import checkpoints, defaults, devices, folds, search
from vdb_tf.training.building import Blueprint
from vdb_tf.training.frozen import FrozenPart

SCORED_TRAINING_EXAMPLES = 10_000
ENSEMBLE_SCORINGS = 10
COMPARED_EXAMPLES = 64  # On which the saved model must give the trained one's answers

log = logging.getLogger(__name__)


class DivergedError(VdbError):
    """The loss or a weight stopped being finite."""


class Progress(NamedTuple):
    """`row` is the newest row of the history when an epoch has just been scored and saved, and otherwise None."""

    step: int
    total_steps: int
    epochs: int
    row: dict[str, Any] | None = None


def train(
    settings: Settings,
    *,
    checkpoint_dir: str | Path | None = None,
    data_dir: str | Path | None = None,
    dataset: data.Dataset | pd.DataFrame | None = None,
    backbone: keras.Layer | None = None,
    objective: Objective | None = None,
    prior: Prior | None = None,
    decoder: keras.Layer | None = None,
    distribute: str = "none",
    on_progress: Callable[[Progress], object] = lambda progress: None,
) -> Run:
    """Trains, resumes or extends a run, and returns its folder. A finished run is returned as it is.

    A β of "auto", and for tables and vectors any β or number of epochs that was left out, is chosen first, on held-out
    training data. The test split is only ever scored.

    Args:
        settings: From `Settings`, for the paper's defaults, or from `settings_for`, for ones that suit the data.
        checkpoint_dir: The run folder. By default, runs/ and a name made from the settings and the data.
        data_dir: Where named data sets are kept. By default `VDB_DATA_DIR`, or else the user's cache.
        dataset: A `vdb_tf.data.Dataset`, or a DataFrame with the column `settings.target`, in place of the one named.
        backbone: A layer from a batch of raw inputs (for images, pixels from 0 to 255) to features, [N, any width].
        objective: A function from a batch's `Terms` and β to each example's loss in nats, [N].
        prior: r(z), as an object of `vdb_tf.priors`.
        decoder: A layer from z, [N, K], to logits, [N, classes], or to a mean and a raw scale, [N, 2 × targets].
            Like the backbone and the prior it is copied, so yours stays as it is.
        distribute: "none" for one device, a GPU if there is one, or "mirrored" for all the GPUs.
        on_progress: Is called every few steps with `step`, `total_steps`, `epochs` and `row` as attributes of one
            argument. `row` is the history's newest row when an epoch has just been saved, and otherwise None.

    Raises:
        InputError: If the folder holds another run, or the data or a setting can't be used.
        DivergedError: If the loss or a weight stops being finite. The last good checkpoint is kept.
    """
    strategy = devices.strategy(distribute)
    settings = defaults.completed(settings, dataset, data_dir, backbone, checkpoint_dir)
    named = Run(checkpoint_dir) if checkpoint_dir else None
    if not isinstance(dataset, data.Dataset):
        dataset = data_to_train(named, settings, data_dir) if named else data.load_for(settings, data_dir)
    blueprint = Blueprint(settings, backbone, objective, prior, decoder)
    if named:  # Before any time goes into choosing
        named.check_is(blueprint.settings, dataset.fingerprint)
    frozen = FrozenPart(blueprint, dataset)
    blueprint.adopt(search.choices(blueprint, dataset, frozen, strategy))
    settings = blueprint.settings
    run = named or Run.named_for(settings, dataset.fingerprint)
    run.check_is(settings, dataset.fingerprint)
    run.mention_other_code()
    if run.is_finished(settings.epochs):
        log.info("This run is already finished.")
        return run
    runner = _Runner(run, blueprint, dataset, frozen, strategy)
    with run.locked():
        run.check_is(settings, dataset.fingerprint)  # Another process may have taken the folder meanwhile.
        runner.resume()
        while len(runner.history) < settings.epochs:
            runner.epoch(on_progress)
        runner.finish()
    return run


class _Runner:
    def __init__(
        self,
        run: Run,
        blueprint: Blueprint,
        dataset: data.Dataset,
        frozen: FrozenPart,
        strategy: tf.distribute.Strategy,
    ) -> None:
        self.run, self.blueprint, self.settings, self.dataset = run, blueprint, blueprint.settings, dataset
        self.frozen, dataset = frozen, frozen.outputs
        with strategy.scope():
            self.model = blueprint.build(dataset, self.settings.precision)
        self.trainer = folds.trainer_for(self.model, dataset.train, self.settings)
        self.state, self.device = checkpoints.state_of(self.model, self.trainer.average), devices.describe(self.model)
        self.task = blueprint.task
        self.scorer = self.task.scorer(self.model, eval_samples=self.task.samples_in_training)
        fixed_rows = dataset.train.canonical_order[:SCORED_TRAINING_EXAMPLES]
        self.scored = dataset.splits | {"train": dataset.train.take(fixed_rows)}
        # Every epoch, unless the training set is so small that scoring would take most of the time.
        self.scoring_period = math.ceil(sum(map(len, self.scored.values())) / (2 * len(dataset.train)))
        if self.settings.has_ensemble:  # Each scoring blends and calibrates it anew.
            self.scoring_period = max(self.scoring_period, math.ceil(self.settings.epochs / ENSEMBLE_SCORINGS))
        self.history: checkpoints.History = []

    def resume(self) -> None:
        run, epochs = self.run, self.settings.epochs
        elsewhere = "choose another --checkpoint_dir"
        if run.checkpoint_path.exists():
            self.history = checkpoints.restore(run.checkpoint_path, self.state)
        elif run.model_path.exists():
            raise InputError(f"{run.path} has a model but no checkpoint to go on from; {elsewhere}")
        if (done := len(self.history)) > epochs:
            raise InputError(f"{run.path} has had {done} epochs, and can't go back to {epochs}; {elsewhere}")
        run.begin(self.settings, self.dataset.describe(), self.device)
        record_examples(run, self.dataset)
        log.info("Training in %s, on %s, in %s.", run.path, self.device, self.settings.precision)
        if done:
            log.info("Going on from epoch %d.", done)

    def epoch(self, on_progress: Callable[[Progress], object]) -> None:
        trainer, number, epochs = self.trainer, len(self.history) + 1, self.settings.epochs
        total_steps = epochs * trainer.steps_per_epoch
        row: dict[str, Any] = {"epoch": number, "learning_rate": float(self.model.optimizer.learning_rate)}
        self.history.append(row)
        started = time.perf_counter()
        row["loss_bits"] = trainer.epoch(lambda step: on_progress(Progress(step, total_steps, epochs))) / math.log(2)
        trained = time.perf_counter()
        if self.settings.target_rate_bits or self.settings.beta_warmup:
            row["beta"] = self.model.beta
        row["training_seconds"] = round(trained - started, 3)
        self._check_finite([row["loss_bits"]])
        if number % self.scoring_period == 0 or number == self.settings.epochs:
            with trainer.average.in_place():
                row |= self._scores(self.scorer)
            row["scoring_seconds"] = round(time.perf_counter() - trained, 3)
            self._save(row)
            on_progress(Progress(number * trainer.steps_per_epoch, total_steps, epochs, row))

    def finish(self) -> None:
        """Saves a float32 model with no optimiser, and scores that very file, or else what follows its frozen part."""
        run, seen = self.run, self.frozen.outputs
        test_images, final = seen.test.images, self.blueprint.build(seen, "float32")
        with self.trainer.average.in_place():
            final.set_weights(self.model.get_weights())
            expected = _answers(self.model, test_images)
        self.task.before_saving(run, final, self.dataset)
        with files.atomic(run.model_path) as partial:
            self.frozen.joined_to(final).save(partial)
            saved = load_model(partial)
            check_same_answers(self.model, expected, _answers(saved, self.dataset.test.images), run.model_path)
            scores = self._scores(self.task.scorer(final if self.settings.freeze_backbone else saved))
            usage = pruning(final, test_images) if final.stochastic else None
            if self.task.takes_backbone:
                record_misfits(run, self.task, final, seen.test)
        scores |= usage.named("test") if usage else {}
        scores |= baselines(seen) if len(seen.input_shape) == 1 else {}
        seconds = sum(row["training_seconds"] + row.get("scoring_seconds", 0) for row in self.history)
        files.write_json(run.metrics_path, {"epochs": len(self.history), "seconds": round(seconds, 1), **scores})
        run.write_history(self.history)
        units = (usage.rate_bits, usage.active_units) if usage else None
        draw_training(pd.DataFrame(self.history), self.task.drawn, run.figure_path, units)
        run.mark("finished")

    def _scores(self, scorer: BaseScorer) -> dict[str, Any]:
        scores = {"eval_samples": scorer.eval_samples}
        for name, split in self.scored.items():
            scores |= scorer.score(split.images, split.labels).named(name)
        return scores

    def _save(self, row: dict[str, Any]) -> None:
        scalars = {name: value for name, value in row.items() if value is not None}
        state = {name: variable.numpy() for name, variable in self.state.items()}
        self._check_finite([*state.values(), *scalars.values()])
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


def _answers(model: Bottleneck, examples: Any) -> tuple[np.ndarray, np.ndarray]:
    """The encoder's means too, since saturated predictions can agree by chance."""

    def of_batch(x: np.ndarray, rows: slice) -> tuple[tf.Tensor, tf.Tensor]:
        terms = model.predict_terms(x)
        return terms.posterior.mean(), model.head.prediction(terms.decoded)

    return over_batches(of_batch, examples[:COMPARED_EXAMPLES])
