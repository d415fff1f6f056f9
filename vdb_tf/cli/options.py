"""Flags that several commands share, defined once so that they mean the same everywhere."""

import dataclasses
from typing import Any

from absl import flags as absl_flags
from absl.flags import DEFINE_float, DEFINE_integer, DEFINE_string

from vdb_tf.errors import InputError
from vdb_tf.runs.settings import Settings

FLAGS: dict[str, tuple[Any, str]] = {
    "dataset": (
        DEFINE_string,
        "mnist, cifar10, mnist_sample (bundled, so it works offline), a name in TensorFlow Datasets, "
        "an .npz file, or a folder of images with a sub-folder for each class.",
    ),
    "image_size": (
        DEFINE_integer,
        "Makes the images this many pixels high and wide. By default, files get their median size, up to 64.",
    ),
    "validation_fraction": (
        DEFINE_float,
        "The share of each class's training examples to hold out, for choosing settings without the test split.",
    ),
    "network": (
        DEFINE_string,
        "mlp, resnet20, or a .keras file with your own backbone, which takes pixels from 0 to 255.",
    ),
    "ood_dataset": (
        DEFINE_string,
        "Foreign inputs, to measure how well the rate and the entropy detect them: "
        "a data set's name, a folder of images or an .npz file. They need no labels.",
    ),
    "objective": (
        DEFINE_string,
        "vdb (samples averaged inside the logarithm), vib (outside it), or deterministic (no noise, no rate).",
    ),
    "beta": (DEFINE_float, "β, the weight of the rate."),
    "num_samples": (DEFINE_integer, "M, the samples of z for each example in training."),
    "latent_dim": (DEFINE_integer, "K, the size of z."),
    "schedule": (
        DEFINE_string,
        "oneshot (both networks at once) or sequential (k encoder updates, then one decoder update).",
    ),
    "encoder_steps": (DEFINE_integer, "k, for the sequential schedule."),
    "recipe": (
        DEFINE_string,
        "averaged (a decaying rate and averaged weights, as in Table I), "
        "plain (a constant rate, as in Tables II and III), "
        "or augmented (crops, flips, weight decay and a cosine rate).",
    ),
    "epochs": (
        DEFINE_integer,
        "Passes over the data. A larger number continues a finished run, unless its recipe is augmented.",
    ),
    "batch_size": (DEFINE_integer, "Examples in each step."),
    "learning_rate": (DEFINE_float, "Adam's rate before any decay. By default, the recipe's."),
    "precision": (DEFINE_string, "float32, mixed_bfloat16 or mixed_float16. The objective is always float32."),
    "seed": (DEFINE_integer, "Sets the initial weights, the order of examples and the noise."),
    "tag": (DEFINE_string, "Free text that tells apart runs with equal settings."),
    "eval_samples": (DEFINE_integer, "L, the samples of z for each example in scoring."),
    "checkpoint_dir": (DEFINE_string, "The run folder."),
    "data_dir": (DEFINE_string, "Where the data files are. By default VDB_DATA_DIR, or else the user's cache."),
    "output_dir": (DEFINE_string, "Where to write the results."),
    "corruptions": (
        DEFINE_string,
        "official (the published archive, from --data_dir or downloaded once) or regenerated (our own generators).",
    ),
    "distribute": (DEFINE_string, "none (one device, a GPU if there is one) or mirrored (all the GPUs)."),
}


def define(flags: absl_flags.FlagValues, name: str, default: Any = None, more: str = "") -> None:
    """Adds a shared flag to a command. `more` is added to its help."""
    definer, text = FLAGS[name]
    definer(name, default, f"{text} {more}".strip(), flag_values=flags)


def define_settings(flags: absl_flags.FlagValues, defaults: Settings) -> None:
    for name, default in dataclasses.asdict(defaults).items():
        if name in FLAGS and name not in ("network", "image_size"):  # The paper's commands fix those.
            define(flags, name, None if name == "learning_rate" else default)


def given_settings(flags: absl_flags.FlagValues) -> dict[str, Any]:
    return {field.name: flags[field.name].value for field in dataclasses.fields(Settings) if field.name in flags}


def settings_from(flags: absl_flags.FlagValues, **fixed: Any) -> Settings:
    return Settings(**given_settings(flags) | fixed)


def required(flags: absl_flags.FlagValues, name: str) -> Any:
    if not flags[name].value:
        raise InputError(f"--{name} is required")
    return flags[name].value
