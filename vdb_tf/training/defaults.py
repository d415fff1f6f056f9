"""Settings that suit a user's own data. The paper's are made for 50,000 examples or more."""

import logging
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from vdb_tf import data
from vdb_tf.data.pixels import Shape, in_words
from vdb_tf.errors import InputError
from vdb_tf.model import load_model
from vdb_tf.runs.settings import AUTOENCODER, Settings
from vdb_tf.training import custom

PAPERS_DATA = ("mnist", "mnist_sample", "cifar10")
FEWEST_STEPS, STEPS_PER_ROOT_EXAMPLE = 500, 75

log = logging.getLogger(__name__)


def settings_for(given: Mapping[str, Any], data_dir: str | Path | None = None) -> Settings:
    """The settings in `given`, and for those that are left out or None, ones that suit its data set.

    MNIST and CIFAR-10 get the paper's. The result doesn't depend on β, M, the objective, the schedule or the seed,
    so runs that differ in those can be compared.
    """
    given = {name: value for name, value in given.items() if value is not None}
    settings = Settings(**given)  # Any bad value is refused before the data is read.
    takes = None
    if settings.network.endswith(".keras"):
        takes = custom.input_shape_of(load_model(settings.network, compile=False))
    if takes and len(takes) == 3 and takes[0] and takes[0] == takes[1]:
        given.setdefault("image_size", takes[0])
        settings = Settings(**given)
    if settings.network == AUTOENCODER or (settings.dataset in PAPERS_DATA and takes is None):
        return settings
    dataset = data.load_for(settings, data_dir)
    if takes is not None:
        _check_fits(settings.network, takes, dataset)
    settings = Settings(**_suited(dataset, given) | given)
    _describe(dataset, settings)
    return settings


def _suited(dataset: data.Dataset, given: dict[str, Any]) -> dict[str, Any]:
    """The number of steps grows as the root of the number of examples, so a small set gets many more epochs."""
    examples = len(dataset.train)
    batch_size = given.get("batch_size", 8 if examples < 100 else 32 if examples < 10_000 else 100)
    steps = max(FEWEST_STEPS, STEPS_PER_ROOT_EXAMPLE * math.sqrt(examples))
    network = given.get("network", "resnet20" if len(dataset.input_shape) == 3 else "mlp")
    return {
        "network": network,
        "recipe": "cosine",
        "batch_size": batch_size,
        "epochs": math.ceil(steps / math.ceil(examples / batch_size)),
        "latent_dim": max(Settings(network=network).latent_dim, min(len(dataset.class_names), 256)),
    }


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
    names = ", ".join(dataset.class_names[:10]) + (", ..." if dataset.class_names[10:] else "")
    log.info("%s: %s (%s).", dataset.name, in_words(dataset.input_shape), sizes)
    log.info("%d classes: %s.", len(dataset.class_names), names)
    steps = settings.epochs * math.ceil(len(dataset.train) / settings.batch_size)
    log.info(
        "%s, for %d steps of %d examples (%d epochs).", settings.network, steps, settings.batch_size, settings.epochs
    )
    if settings.augment == "none" and len(dataset.input_shape) == 3:
        log.info("If moving or mirroring an image never changes its class, --augment=shift or mirror often helps.")
