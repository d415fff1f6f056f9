"""Settings that suit a user's own data. The paper's are made for 50,000 examples or more."""

import contextlib
import logging
import math
import statistics
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import keras
import pandas as pd
import PIL.Image

from vdb_tf import data, tasks
from vdb_tf.data import folders, sources, table_files
from vdb_tf.data.pixels import LARGEST_DEFAULT_SIDE, Shape, in_words
from vdb_tf.errors import InputError
from vdb_tf.model import load_model
from vdb_tf.runs import presets
from vdb_tf.runs.declaring import CUSTOM, is_pretrained
from vdb_tf.runs.settings import Settings
from vdb_tf.training import custom, kept_defaults

FEWEST_STEPS, STEPS_PER_ROOT_EXAMPLE = 500, 75
ENSEMBLE_STEPS, FINE_TUNING_STEPS_PER_ROOT_EXAMPLE = 1200, 10
LARGEST_PRETRAINED_SIDE, FEW_PHOTOS = 160, 5000
PRETRAINED = "hf://timm/resnet18.a1_in1k"

log = logging.getLogger(__name__)


def settings_for(
    given: Mapping[str, Any],
    data_dir: str | Path | None = None,
    *,
    backbone: keras.Layer | None = None,
    checkpoint_dir: str | Path | None = None,
) -> Settings:
    """The settings in `given`, and for those that are left out or None, ones that suit its data set and backbone.

    It reads the data. MNIST and CIFAR-10 get the paper's settings. The result doesn't depend on β, M, the objective or
    the seed, so runs that differ in those can be compared; nor on the schedule, except that an ensemble gets longer
    for the sequential one. For tables and vectors, β and the number of epochs are left for `train` to choose.

    Args:
        given: Values by the names of `Settings`. Its `dataset` may be a DataFrame.
        data_dir: Where named data sets are kept. By default `VDB_DATA_DIR`, or else the user's cache.
        backbone: The one that `train` will be given, if any.
        checkpoint_dir: If it holds a run, what was chosen when that run began is kept.
    """
    if isinstance(given.get("dataset"), pd.DataFrame):
        given = {**given, "dataset": table_files.kept_as_file(given["dataset"])}
    settings = Settings(**given)  # Any bad value is refused before the data is read.
    if backbone is None and presets.suit(settings):
        return settings
    if backbone is None and settings.network.endswith(".keras"):
        backbone = load_model(settings.network, compile=False)
    takes = None if backbone is None else custom.input_shape_of(backbone)
    if takes and len(takes) == 3 and takes[0] and takes[0] == takes[1]:
        settings = settings.with_defaults({"image_size": takes[0]})
    if kept := kept_defaults.in_folder(settings, checkpoint_dir):
        return kept
    if is_pretrained(settings.network) and (path := sources.path_of(settings.dataset)) and path.is_dir():
        settings = settings.with_defaults({"image_size": _pretrained_side(path)})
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
    if takes is not None and not dataset.columns:
        _check_fits(settings.given.get("network", "the backbone"), takes, dataset)
    settings = suited_to(settings, dataset, own_backbone=backbone is not None)
    if backbone is None and not is_pretrained(settings.network) and not checkpoint_dir:
        settings = kept_defaults.from_first_release(settings, dataset, suited_to) or settings
    _describe(dataset, settings)
    return settings


def completed(
    settings: Settings,
    dataset: data.Dataset | pd.DataFrame | None,
    data_dir: str | Path | None,
    backbone: keras.Layer | None,
    checkpoint_dir: str | Path | None,
) -> Settings:
    """What `train` makes of its settings. They stand, unless they can't suit the data, the backbone or a stored run."""
    given, own_backbone = settings.given, backbone is not None
    if isinstance(dataset, pd.DataFrame):
        given["dataset"] = dataset
    are_unsuited = own_backbone if settings.suited else _is_beyond_the_paper(settings)
    if not isinstance(dataset, data.Dataset):
        if are_unsuited or isinstance(given.get("dataset"), pd.DataFrame):
            return settings_for(given, data_dir, backbone=backbone, checkpoint_dir=checkpoint_dir)
    elif settings.has_ensemble and not settings.suited:
        settings = suited_to(settings, dataset, own_backbone)
    leaves_choices = own_backbone or settings.suited or settings.open
    return (kept_defaults.in_folder(settings, checkpoint_dir) if leaves_choices else None) or settings


def _is_beyond_the_paper(settings: Settings) -> bool:
    """The paper has no settings for a table, an ensemble or a pretrained network."""
    return table_files.is_table(settings.dataset) or settings.has_ensemble or is_pretrained(settings.network)


def suited_to(settings: Settings, dataset: data.Dataset, own_backbone: bool = False) -> Settings:
    """The number of steps grows as the root of the number of examples, so a small set gets many more epochs."""
    examples, network = len(dataset.train), "resnet20" if len(dataset.input_shape) == 3 else "ensemble"
    settings = settings.with_defaults({"task": dataset.task, "network": CUSTOM if own_backbone else network})
    if settings.has_ensemble:
        return _for_ensemble(settings, dataset)
    settings = settings.with_defaults(
        {"recipe": "cosine", "batch_size": 8 if examples < 100 else 32 if examples < 10_000 else 100}
    )
    steps = max(FEWEST_STEPS, STEPS_PER_ROOT_EXAMPLE * math.sqrt(examples))
    if is_pretrained(settings.network):
        steps = FINE_TUNING_STEPS_PER_ROOT_EXAMPLE * math.sqrt(examples)
        settings = settings.with_defaults({"learning_rate": 3e-4, "initial_stddev": 0.5})
    return settings.with_defaults(
        {
            "epochs": math.ceil(steps / math.ceil(examples / settings.batch_size)),
            "latent_dim": max(settings.latent_dim, min(len(dataset.class_names), 256)),
        }
    )


def _for_ensemble(settings: Settings, dataset: data.Dataset) -> Settings:
    """The sequential schedule's decoder gets one step in k + 1, so training may go on for longer."""
    examples, outputs = len(dataset.train), len(dataset.class_names) or 2 * dataset.train.labels.shape[1]
    batch_size = 32 if examples < 3000 else 64 if examples < 20_000 else 256
    suited = {"recipe": "plain", "learning_rate": 0.01, "initial_stddev": 0.5, "batch_size": batch_size}
    if settings.task == "regression":  # Its mixture needs more samples, and each costs a pass through the decoder.
        suited |= {"num_samples": 12, "learning_rate": 0.005, "batch_size": batch_size // 2}
    else:
        suited |= {"num_samples": 4}
    settings = settings.with_defaults(suited | {"latent_dim": min(max(4, outputs), 64)})
    steps = max(ENSEMBLE_STEPS, 12 * math.sqrt(examples)) * (3 if settings.schedule == "sequential" else 1)
    return settings.with_defaults({"epochs": math.ceil(steps / math.ceil(examples / settings.batch_size))})


def _pretrained_side(folder: Path) -> int | None:
    """A pretrained network gains from more pixels than the usual 64 a side, if the files have them."""
    paths, sides = [path for path in folders.leaves(folder) if path.suffix.lower() in folders.SUFFIXES], []
    for path in paths[:: 1 + len(paths) // 100]:
        with contextlib.suppress(Exception), PIL.Image.open(path) as image:  # Reading the set names the bad files.
            sides.append(max(image.size))
    side = statistics.median_low(sides or [0])
    return min(side, LARGEST_PRETRAINED_SIDE) if side > LARGEST_DEFAULT_SIDE else None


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
    held = f"{len(dataset.columns)} columns" if dataset.columns else in_words(dataset.input_shape)
    log.info("%s: %s (%s).", dataset.name, held, sizes)
    log.info("%s", tasks.TASKS[settings.task].in_words(dataset))
    steps = settings.epochs * math.ceil(len(dataset.train) / settings.batch_size)
    length = f"{'at most ' * ('epochs' in settings.open)}{steps} steps"
    log.info(
        "The network is %s, trained for %s of %d examples (%d epochs).",
        settings.network,
        length,
        settings.batch_size,
        settings.epochs,
    )
    if settings.network in ("mlp", "resnet20") and len(dataset.input_shape) == 3 and len(dataset.train) < FEW_PHOTOS:
        log.info(
            "With so few images, --network=%s --freeze_backbone (a 47 MB download) usually does far better.", PRETRAINED
        )
    if settings.augment == "none" and len(dataset.input_shape) == 3 and not settings.freeze_backbone:
        log.info("If moving or mirroring an image never changes its class, --augment=shift or mirror often helps.")
