"""The paper's three training commands, and the shortest command for any settings."""

import dataclasses
import shlex
from typing import TYPE_CHECKING, Any, NamedTuple

from vdb_tf.runs import defaults
from vdb_tf.runs.declaring import CUSTOM, is_pretrained
from vdb_tf.runs.defaults import AUTOENCODER

if TYPE_CHECKING:
    from vdb_tf.runs.settings import Settings

PAPERS_DATA = ("mnist", "mnist_sample", "cifar10")
_OF_OWN_DATA = ("target", "ignore", "group", "freeze_backbone")


class Preset(NamedTuple):
    """One of the paper's commands. It has no flags for the `fixed` settings."""

    dataset: str
    network: str
    fixed: tuple[str, ...] = ("network", "task", "image_size", *_OF_OWN_DATA)

    def given(self, flags: dict[str, Any]) -> dict[str, Any]:
        """The arguments of `Settings` for this command with these flags."""
        return {"dataset": self.dataset, "network": self.network} | flags

    def covers(self, settings: Settings) -> bool:
        usual = type(settings)(**self.given({}))
        suits = self.network == AUTOENCODER or settings.dataset.removesuffix("_sample") == self.dataset
        return suits and all(getattr(settings, name) == getattr(usual, name) for name in self.fixed)

    def fewest_flags(self, settings: Settings) -> dict[str, Any]:
        flags: dict[str, Any] = {}
        for name in (*defaults.DECIDING, *dataclasses.asdict(settings)):
            if getattr(type(settings)(**self.given(flags)), name) != getattr(settings, name):
                flags[name] = getattr(settings, name)
        return flags


PRESETS = {
    "train_mnist": Preset("mnist", "mlp"),
    "train_cifar10": Preset("cifar10", "resnet20"),
    "train_autoencoder": Preset("mnist", AUTOENCODER, ("network", "task", "decoder", *_OF_OWN_DATA)),
}


def suit(settings: Settings) -> bool:
    """Whether the paper's defaults stand, so that nothing has to be read to choose others."""
    is_ours = not (settings.network.endswith(".keras") or is_pretrained(settings.network))
    return settings.network == AUTOENCODER or (is_ours and settings.dataset in PAPERS_DATA)


def command_for(settings: Settings) -> str:
    values = dataclasses.asdict(settings)
    name, flags = "train", {key: value for key, value in values.items() if value is not None}
    for command, preset in PRESETS.items():
        if preset.covers(settings):
            name, flags = command, preset.fewest_flags(settings)
    for key, value in flags.items():  # A run knows the hash of its user's own part, but not where the file was.
        if key in ("network", "decoder") and value.startswith(CUSTOM):
            flags[key] = "YOUR_BACKBONE.keras" if key == "network" else "YOUR_DECODER.keras"
    shown = [key for key in values if flags.get(key, "") != "" and flags[key] is not False]
    return shlex.join(["vdb", name, *(f"--{key}={flags[key]}" for key in shown)])
