"""Every setting of a training run, and which of them make up its identity."""

import dataclasses
import hashlib
import json
import re
import shlex
from pathlib import Path
from typing import Any

from vdb_tf.runs import checks

AUTOENCODER = "autoencoder"
NETWORKS = ("mlp", "resnet20", AUTOENCODER)
OBJECTIVES = ("vdb", "vib", "deterministic")
AUTOENCODER_OBJECTIVES = ("vdb", "vib", "iwae")
RECIPES = ("averaged", "plain", "augmented")
PRECISIONS = ("float32", "mixed_bfloat16", "mixed_float16")
CUSTOM = "custom:"  # Starts the name that a run gives to its user's own backbone or objective.

_CLASSIFIER = {"objective": "vdb", "beta": 1e-3, "num_samples": 12}
_ELBO = {"objective": "vib", "beta": 1.0, "num_samples": 1}
NETWORK_DEFAULTS: dict[str, dict[str, Any]] = {
    "mlp": _CLASSIFIER | {"latent_dim": 256, "recipe": "averaged", "epochs": 200},
    "resnet20": _CLASSIFIER | {"latent_dim": 20, "recipe": "plain", "epochs": 50},
    AUTOENCODER: _ELBO | {"latent_dim": 64, "recipe": "averaged", "epochs": 50},
    CUSTOM: _CLASSIFIER | {"latent_dim": 32, "recipe": "averaged", "epochs": 50},
}
LEARNING_RATES = {
    "mlp": {"averaged": 1e-4, "plain": 1e-4, "augmented": 1e-3},
    "resnet20": {"averaged": 1e-3, "plain": 1e-2, "augmented": 5e-3},
    AUTOENCODER: {"averaged": 1e-3, "plain": 1e-3, "augmented": 1e-3},
    CUSTOM: {"averaged": 1e-3, "plain": 1e-3, "augmented": 1e-3},
}

_PAPERS: Any = None  # Stands for the paper's choice, given the other settings.


@dataclasses.dataclass(frozen=True)
class Settings:
    """A run's settings, named as the commands' flags are. Those left out are the paper's for the data set."""

    dataset: str = "mnist"
    image_size: int | None = None
    validation_fraction: float = 0.0
    network: str = _PAPERS
    objective: str = _PAPERS
    beta: float = _PAPERS
    num_samples: int = _PAPERS
    latent_dim: int = _PAPERS
    schedule: str = "oneshot"
    encoder_steps: int = 10
    recipe: str = _PAPERS
    epochs: int = _PAPERS
    batch_size: int = 100
    learning_rate: float = _PAPERS
    precision: str = "float32"
    seed: int = 0
    tag: str = ""
    eval_samples: int = 12

    def __post_init__(self) -> None:
        self._fill(network="resnet20" if self.dataset == "cifar10" else "mlp")
        own_network = self.network.startswith(CUSTOM) or self.network.endswith(".keras")
        kind = CUSTOM if own_network else checks.choice("network", self.network, NETWORKS)
        self._fill(**NETWORK_DEFAULTS[kind])
        self._fill(learning_rate=LEARNING_RATES[kind][checks.choice("recipe", self.recipe, RECIPES)])
        if not self.objective.startswith(CUSTOM):
            checks.choice("objective", self.objective, AUTOENCODER_OBJECTIVES if kind == AUTOENCODER else OBJECTIVES)
        checks.choice("schedule", self.schedule, checks.SCHEDULES)
        checks.choice("precision", self.precision, PRECISIONS)
        self._set(
            beta=checks.real("beta", self.beta),
            learning_rate=checks.real("learning_rate", self.learning_rate, positive=True),
            validation_fraction=checks.real("validation_fraction", self.validation_fraction, below=1),
            seed=checks.seed(self.seed),
            **{name: checks.integer(name, getattr(self, name)) for name in ("encoder_steps", "epochs", "batch_size")},
            **{name: checks.size(name, getattr(self, name)) for name in ("num_samples", "latent_dim", "eval_samples")},
        )
        if self.image_size is not None:
            self._set(image_size=checks.integer("image_size", self.image_size, maximum=1024))
        if self.objective == "deterministic":
            self._set(beta=0.0, num_samples=1)

    def _set(self, **values: Any) -> None:
        for name, value in values.items():
            object.__setattr__(self, name, value)

    def _fill(self, **defaults: Any) -> None:
        self._set(**{name: value for name, value in defaults.items() if getattr(self, name) is None})

    @property
    def identity(self) -> dict[str, Any]:
        """The settings that change the weights, and the tag. The data counts by its fingerprint, not its name."""
        left_out = {"dataset", "image_size", "validation_fraction", "eval_samples"}
        if self.schedule == "oneshot":
            left_out.add("encoder_steps")
        if self.recipe != "augmented":  # Only that recipe's rate depends on the total.
            left_out.add("epochs")
        return {name: value for name, value in dataclasses.asdict(self).items() if name not in left_out}

    def command(self) -> str:
        """The shell command that trains this run."""
        values = dataclasses.asdict(self)
        if self.network.startswith(CUSTOM):  # A run knows its backbone's hash, but not where the file was.
            values["network"] = "YOUR_BACKBONE.keras"
        name, defaults = "train", {"image_size": None, "validation_fraction": 0, "tag": ""}
        for usual in (Settings("mnist"), Settings("cifar10"), Settings(network=AUTOENCODER)):
            subject = AUTOENCODER if usual.network == AUTOENCODER else usual.dataset
            if self.network == usual.network and subject in (AUTOENCODER, self.dataset.removesuffix("_sample")):
                name, defaults = f"train_{subject}", dataclasses.asdict(usual)
                if self.learning_rate != LEARNING_RATES[self.network][self.recipe]:
                    del defaults["learning_rate"]
        flags = [f"--{key}={value}" for key, value in values.items() if key not in defaults or value != defaults[key]]
        return shlex.join(["vdb", name, *flags])

    def folder_name(self, data_fingerprint: str) -> str:
        """The main settings in words, then a hash of the whole identity."""
        parts = [
            Path(self.dataset).stem,
            AUTOENCODER if self.network == AUTOENCODER else "",
            self.objective
            if self.objective == "deterministic"
            else f"{self.objective}-beta{self.beta:g}-M{self.num_samples}",
            f"K{self.latent_dim}",
            "oneshot" if self.schedule == "oneshot" else f"seq{self.encoder_steps}",
            self.recipe,
            f"seed{self.seed}",
            self.tag,
            hashlib.sha256(json.dumps([self.identity, data_fingerprint], sort_keys=True).encode()).hexdigest()[:8],
        ]
        return "-".join(re.sub(r"[^\w.-]+", "_", part)[:40] for part in parts if part)
