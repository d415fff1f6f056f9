"""How a setting is declared. Its flag, its check and its place in a run's identity all follow from that."""

import dataclasses
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from vdb_tf import checks

CUSTOM = "custom:"  # Starts the name that a run gives to a part of its user's own.
HUB = "hf://"  # Starts the name of a network on the Hugging Face hub.
NETWORKS = ("mlp", "resnet20", "ensemble", "autoencoder")

Check = Callable[[str, Any], Any]


@dataclasses.dataclass(frozen=True)
class Setting:
    """`counts` says whether it is part of the identity: always, never, or as a function of all the settings.

    With None, it counts once it differs from its default, so that adding a setting renames no stored run.
    """

    kind: type
    default: Any
    help: str
    check: Check
    counts: bool | Callable[[Any], bool] | None

    def is_counted(self, settings: Any, value: Any) -> bool:
        if self.counts is None:
            return value != self.default
        return self.counts(settings) if callable(self.counts) else self.counts


def setting(
    kind: type,
    default: Any,
    help: str,
    check: Check = lambda name, value: value,
    counts: bool | Callable[[Any], bool] | None = None,
) -> Any:
    """A dataclass's field. It is None until it is resolved, so that a value that was left out can be told."""
    return dataclasses.field(default=None, metadata={"setting": Setting(kind, default, help, check, counts)})


def one_of(choices: Collection[str], *, or_own: bool = False, or_file: bool = False) -> Check:
    def check(name: str, value: Any) -> str:
        is_own = (or_own and str(value).startswith(CUSTOM)) or (or_file and str(value).endswith(".keras"))
        return str(value) if is_own else checks.choice(name, value, choices)

    return check


def is_pretrained(network: str) -> bool:
    """Whether it names a network on the hub, or a folder that stands for one."""
    return network.startswith(HUB) or (network not in NETWORKS and Path(network).expanduser().is_dir())
