"""Settings that suit a user's own data. The paper's are made for 50,000 examples or more."""

import logging
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import keras

from vdb_tf import data, tasks
from vdb_tf.data.pixels import Shape, in_words
from vdb_tf.errors import InputError
from vdb_tf.model import load_model
from vdb_tf.runs.declaring import CUSTOM
from vdb_tf.runs.folder import Run
from vdb_tf.runs.settings import Settings
from vdb_tf.training import custom

PAPERS_DATA = ("mnist", "mnist_sample", "cifar10")
FEWEST_STEPS, STEPS_PER_ROOT_EXAMPLE = 500, 75
_CHOSEN = ("task", "network", "recipe", "epochs", "batch_size", "latent_dim", "learning_rate")

log = logging.getLogger(__name__)


def settings_for(
    given: Mapping[str, Any],
    data_dir: str | Path | None = None,
    *,
    backbone: keras.Layer | None = None,
    checkpoint_dir: str | Path | None = None,
) -> Settings:
    """The settings in `given`, and for those that are left out or None, ones that suit its data set and backbone.

    MNIST and CIFAR-10 get the paper's. The result doesn't depend on β, M, the objective, the schedule or the seed,
    so runs that differ in those can be compared. A run in `checkpoint_dir` keeps what was chosen when it began.
    """
    settings = Settings(**given)  # Any bad value is refused before the data is read.
    if backbone is None and settings.network.endswith(".keras"):
        backbone = load_model(settings.network, compile=False)
    takes = None if backbone is None else custom.input_shape_of(backbone)
    if takes and len(takes) == 3 and takes[0] and takes[0] == takes[1]:
        settings = settings.with_defaults({"image_size": takes[0]})
    if not tasks.TASKS[settings.task].takes_backbone or (settings.dataset in PAPERS_DATA and takes is None):
        return settings
    if checkpoint_dir and Run(checkpoint_dir).config_path.exists():
        return going_on(settings, Run(checkpoint_dir).settings)
    dataset = data.load(
        settings.dataset,
        data_dir,
        image_size=settings.image_size,
        validation_fraction=settings.validation_fraction,
        task=settings.given.get("task"),
        target=settings.target,
        ignore=settings.ignore,
        group=settings.group,
    )
    if takes is not None:
        _check_fits(settings.given.get("network", "the backbone"), takes, dataset)
    settings = _suited(settings, dataset, own_backbone=backbone is not None)
    _describe(dataset, settings)
    return settings


def going_on(settings: Settings, stored: Settings) -> Settings:
    """What was left to be chosen for the data or the backbone is what a stored run began with."""
    if not tasks.TASKS[stored.task].takes_backbone:  # It is another kind of run, as will be said.
        return settings
    return settings.with_defaults({name: getattr(stored, name) for name in _CHOSEN})


def _suited(settings: Settings, dataset: data.Dataset, own_backbone: bool) -> Settings:
    """The number of steps grows as the root of the number of examples, so a small set gets many more epochs."""
    examples = len(dataset.train)
    settings = settings.with_defaults(
        {
            "task": dataset.task,
            "network": CUSTOM if own_backbone else "resnet20" if len(dataset.input_shape) == 3 else "mlp",
            "recipe": "cosine",
            "batch_size": 8 if examples < 100 else 32 if examples < 10_000 else 100,
        }
    )
    steps = max(FEWEST_STEPS, STEPS_PER_ROOT_EXAMPLE * math.sqrt(examples))
    return settings.with_defaults(
        {
            "epochs": math.ceil(steps / math.ceil(examples / settings.batch_size)),
            "latent_dim": max(settings.latent_dim, min(len(dataset.class_names), 256)),
        }
    )


def _check_fits(backbone: str, takes: Shape, dataset: data.Dataset) -> None:
    has = custom.as_fed(dataset.input_shape, takes)
    if takes and (
        len(takes) != len(has) or any(side not in (None, ours) for side, ours in zip(takes, has, strict=True))
    ):
        raise InputError(
            f"network: {backbone} expects inputs of shape {takes}, but {dataset.name} has {dataset.input_shape}"
        )


def _describe(dataset: data.Dataset, settings: Settings) -> None:
    sizes = ", ".join(f"{len(split):,} {name}" for name, split in dataset.splits.items())
    log.info("%s: %s (%s).", dataset.name, in_words(dataset.input_shape), sizes)
    log.info("%s", tasks.TASKS[settings.task].in_words(dataset))
    steps = settings.epochs * math.ceil(len(dataset.train) / settings.batch_size)
    log.info(
        "%s, for %d steps of %d examples (%d epochs).", settings.network, steps, settings.batch_size, settings.epochs
    )
    if settings.augment == "none" and len(dataset.input_shape) == 3:
        log.info("If moving or mirroring an image never changes its class, --augment=shift or mirror often helps.")
