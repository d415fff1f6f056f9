"""Every setting of a training run, and which of them make up its identity."""

import dataclasses
import functools
import hashlib
import json
import re
from pathlib import Path
from typing import Any

from vdb_tf import checks
from vdb_tf.errors import InputError
from vdb_tf.runs import defaults, presets
from vdb_tf.runs.declaring import NETWORKS, Setting, is_pretrained, one_of, setting
from vdb_tf.runs.defaults import AUTOENCODER

AUTO = "auto"  # As β, it leaves the choice to `train`.
_ABOUT_THE_RATE = ("prior", "posterior", "target_rate_bits", "beta_warmup")
_positive = functools.partial(checks.real, positive=True)


def _network(name: str, value: Any) -> str:
    return str(value) if is_pretrained(str(value)) else one_of(NETWORKS, or_own=True, or_file=True)(name, value)


def _flag(name: str, value: object) -> bool:
    if value not in (True, False):
        raise InputError(f"{name}: expected True or False, received {value!r}")
    return bool(value)


def _text(name: str, value: object) -> str:
    return str(value)


@dataclasses.dataclass(frozen=True)
class Settings:
    """A run's settings, named as the commands' flags are. Those left out are the paper's for the data set.

    For your own data, `settings_for` gives ones that suit it. A bad value raises an `InputError` that names it.
    `beta` may be "auto", and `ignore` a list of names. Rates are in bits; `beta` weighs the rate against the log-loss
    in the same unit. `with_values` makes a changed copy, and `command()` gives the shell command.
    """

    dataset: str = setting(
        str,
        "mnist",
        "mnist, cifar10, mnist_sample (bundled, so it works offline), a name in TensorFlow Datasets, "
        "a table (.csv, .tsv or .parquet), an .npz file, or a folder of images with a sub-folder for each class.",
        _text,
        counts=False,  # The data counts by its fingerprint.
    )
    image_size: int | None = setting(
        int,
        None,
        "Makes the images this many pixels high and wide. By default, files get their median size, up to 64 (160 for "
        "a pretrained network).",
        functools.partial(checks.integer, maximum=1024),
        counts=False,
    )
    validation_fraction: float = setting(
        float,
        0.0,
        "The share of each class's training examples to hold out, for choosing settings without the test split.",
        functools.partial(checks.real, below=1),
        counts=False,
    )
    network: str = setting(
        str,
        None,
        "The backbone, which turns an input into features: mlp, resnet20, ensemble (small cross-validated "
        "networks, for tables and vectors), a pretrained ResNet (hf://timm/resnet18.a1_in1k, or a folder with its "
        "files), or a .keras file with your own, which takes pixels from 0 to 255.",
        _network,
        counts=True,
    )
    objective: str = setting(
        str,
        "vdb",
        "The loss: vdb (the log-loss of the prediction averaged over the samples of the code z), vib (the average of "
        "each sample's log-loss), or deterministic (no bottleneck: no noise and no rate).",
        one_of(("vdb", "vib", "iwae", "deterministic"), or_own=True),
        counts=True,
    )
    beta: float = setting(
        float,
        1e-3,
        "β, the weight in the loss of the rate: the bits that the code z keeps of an input. A larger β keeps fewer.",
        checks.real,
        counts=True,
    )
    num_samples: int = setting(
        int, 12, "M, how many samples of the code z are drawn for each example in training.", checks.size, counts=True
    )
    latent_dim: int = setting(int, None, "K, the number of dimensions of the code z.", checks.size, counts=True)
    schedule: str = setting(
        str,
        "oneshot",
        "oneshot (each step updates the encoder and the decoder) or sequential (--encoder_steps updates of the "
        "encoder, then one of the decoder).",
        one_of(checks.SCHEDULES),
        counts=True,
    )
    encoder_steps: int = setting(
        int,
        10,
        "k, the encoder's updates for each of the decoder's, on the sequential schedule.",
        checks.integer,
        counts=lambda s: s.schedule == "sequential",
    )
    recipe: str = setting(
        str,
        None,
        "How to optimise: averaged (a decaying learning rate and averaged weights, as in the paper's Table I), plain "
        "(a constant learning rate, as in its Tables II and III), cosine (weight decay, and a learning rate that "
        "warms up and then falls to 0), augmented (cosine, with --augment=mirror), or fast (cosine, with its own "
        "--latent_dim, --epochs and --batch_size: the paper's accuracy in a fraction of its time).",
        one_of(defaults.BY_RECIPE),
        counts=True,
    )
    epochs: int = setting(
        int,
        None,
        "Passes over the training data. With the recipes averaged and plain, a larger number continues a finished run.",
        checks.integer,
        counts=lambda s: s.recipe not in ("averaged", "plain"),  # The others' rate depends on the total.
    )
    batch_size: int = setting(int, 100, "Examples in each step.", checks.integer, counts=True)
    learning_rate: float = setting(
        float, None, "Adam's learning rate before any decay. By default, the recipe's.", _positive, counts=True
    )
    precision: str = setting(
        str,
        "float32",
        "float32, mixed_bfloat16 or mixed_float16. The objective is always float32.",
        one_of(("float32", "mixed_bfloat16", "mixed_float16")),
        counts=True,
    )
    seed: int = setting(
        int,
        0,
        "Sets the initial weights, the order of examples and the noise.",
        lambda name, value: checks.seed(value),
        counts=True,
    )
    tag: str = setting(str, "", "Free text that tells apart runs with equal settings.", counts=True)
    eval_samples: int = setting(
        int,
        12,
        "L, how many samples of the code z a prediction or a score is averaged over.",
        checks.size,
        counts=False,
    )
    task: str = setting(
        str,
        "classification",
        "classification (the target is a class) or regression (it is a number). By default, it is told from the "
        "target's values.",
        one_of(defaults.BY_TASK),
        counts=lambda s: s.task == "regression",  # The network tells the other two apart.
    )
    augment: str = setting(
        str,
        "none",
        "none, shift (images move by up to an eighth of their size), or mirror (that, and colour images are "
        "mirrored). By default none, unless the recipe says otherwise.",
        one_of(("none", "shift", "mirror")),
        counts=lambda s: s.augment != ("mirror" if s.recipe == "augmented" else "none"),
    )
    prior: str = setting(
        str,
        "standard",
        "r(z), the distribution of the code z that the rate is measured against: standard (the paper's N(0, I)), "
        "mixture (of learnt Gaussians), or conditional (a learnt Gaussian for each class).",
        _text,  # The model knows the priors, and refuses any other.
    )
    posterior: str = setting(
        str,
        "diagonal",
        "diagonal or full: the covariance of e(z|x), the Gaussian that an input's code z is drawn from.",
        one_of(("diagonal", "full")),
    )
    decoder: str = setting(
        str,
        "linear",
        "What turns the code z into a prediction: linear, mlp (two hidden layers; the default for regression), or a "
        ".keras file with your own.",
        one_of(("linear", "mlp"), or_own=True, or_file=True),
    )
    target_rate_bits: float | None = setting(
        float,
        None,
        "Steers β, starting from --beta, until the code z keeps this many bits of an input on average.",
        _positive,
    )
    beta_warmup: float = setting(float, 0.0, "The number of epochs over which β rises from 0 to --beta.", checks.real)
    initial_stddev: float | None = setting(
        float,
        None,
        "The standard deviation of the noise in the code z before training. By default the paper's 0.007; 0.8 with "
        "--recipe=fast; and 0.5 for regression, an ensemble, a pretrained network or a target rate.",
        functools.partial(_positive, below=100),
    )
    target: str = setting(str, "", "The column of a table that is to be predicted.", _text, counts=False)
    ignore: str = setting(
        str,
        "",
        "Columns of a table to leave out, with commas between them.",
        lambda name, value: value if isinstance(value, str) else ",".join(map(str, value)),
        counts=False,
    )
    group: str = setting(
        str, "", "A column, such as a patient's id, whose rows stay on one side of every split.", _text, counts=False
    )
    freeze_backbone: bool = setting(
        bool,
        False,
        "Keeps the weights of a pretrained or .keras --network as they are. Its features are computed once, and an "
        "ensemble learns from them, which is quick and suits few examples.",
        _flag,
    )

    def __post_init__(self) -> None:
        given = {name: value for name in DECLARED if (value := getattr(self, name)) is not None}
        values = {name: declared.default for name, declared in DECLARED.items()} | defaults.implied_by(given) | given
        if values["beta"] == AUTO:
            values["beta"] = DECLARED["beta"].default
        for name, value in values.items():
            object.__setattr__(self, name, None if value is None else DECLARED[name].check(name, value))
        if self.objective == "deterministic":
            vars(self).update(beta=0.0, num_samples=1)
        vars(self)["_given"] = given
        self._check_together()

    def _check_together(self) -> None:
        reconstructs = self.task == "reconstruction"
        if reconstructs != (self.network == AUTOENCODER):
            raise InputError(f"task: expected one that suits the network {self.network}, received {self.task!r}")
        if self.objective == ("deterministic" if reconstructs else "iwae"):
            expected = "vdb, vib, iwae" if reconstructs else "vdb, vib, deterministic"
            raise InputError(f"objective: expected one of {expected}; received {self.objective!r}")
        for applies, names, reason in (
            (self.objective == "deterministic", _ABOUT_THE_RATE, "the deterministic objective has no rate"),
            (reconstructs, ("decoder",), "the autoencoder has its own"),
            (self.given.get("network") in NETWORKS, ("freeze_backbone",), f"{self.network} starts with random weights"),
            (self.freeze_backbone, ("augment",), "a frozen backbone sees each image once"),
            (self.target_rate_bits, ("beta_warmup",), "target_rate_bits steers β"),
        ):
            for name in names if applies else ():
                if (value := getattr(self, name)) != DECLARED[name].default:
                    raise InputError(f"{name}: expected it to be left out, since {reason}; received {value!r}")
        if self.given.get("beta") == AUTO and (reconstructs or self.target_rate_bits or self.beta_warmup):
            raise InputError("beta: expected a number for an autoencoder, a target rate or a warm-up; received 'auto'")

    def with_values(self, values: dict[str, Any]) -> Settings:
        """With these values given too. What was left out follows them, as if they had been there from the start."""
        return _layered(self.suited, self.given | values)

    def with_defaults(self, suited: dict[str, Any]) -> Settings:
        """With these values for settings that were left out. They still count as left out."""
        return _layered(self.suited | suited, self.given)

    @property
    def has_ensemble(self) -> bool:
        """Whether what is trained is the ensemble: on the data itself, or on a frozen backbone's features."""
        return self.network == "ensemble" or self.freeze_backbone

    @property
    def open(self) -> tuple[str, ...]:
        """Those that `train` has yet to choose on held-out data. Until then, `epochs` is the most that it tries."""
        given, steered = self.given, self.target_rate_bits or self.beta_warmup
        asked = given.get("beta", AUTO if self.has_ensemble and not steered else None) == AUTO
        can_stop = self.has_ensemble and "epochs" not in given and "epochs" not in self.identity
        return ("beta",) * (asked and self.objective != "deterministic") + ("epochs",) * can_stop

    @property
    def suited(self) -> dict[str, Any]:
        """What `with_defaults` has put in."""
        return dict(vars(self).get("_suited", {}))

    @property
    def given(self) -> dict[str, Any]:
        """The settings that weren't left out."""
        return dict(vars(self)["_given"])

    @property
    def identity(self) -> dict[str, Any]:
        """The settings that change the weights, and the tag."""
        values = dataclasses.asdict(self)
        return {name: value for name, value in values.items() if DECLARED[name].is_counted(self, value)}

    def differences(self, other: Settings) -> dict[str, tuple[Any, Any]]:
        """Both values of each setting that makes the two different runs."""
        counted = self.identity | other.identity
        pairs = {name: (getattr(self, name), getattr(other, name)) for name in DECLARED if name in counted}
        return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}

    def command(self) -> str:
        """The shell command that trains this run."""
        return presets.command_for(self)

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


def _layered(suited: dict[str, Any], given: dict[str, Any]) -> Settings:
    settings = Settings(**suited | given)
    vars(settings).update(_given=given, _suited=suited)
    return settings


DECLARED: dict[str, Setting] = {field.name: field.metadata["setting"] for field in dataclasses.fields(Settings)}
