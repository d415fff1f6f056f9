"""Writes docs/commands.md from the commands' flags, and docs/api.md from the public names' docstrings."""

import functools
import importlib
import inspect
import pkgutil
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from absl import flags as absl_flags

import vdb_tf
from vdb_tf.cli import commands
from vdb_tf.cli.options import help_of
from vdb_tf.runs.settings import DECLARED

NOTICE = "<!-- Made by `python docs/make_reference.py`. Edit the code, not this page. -->"
TRAINING = ("train", "train_mnist", "train_cifar10", "train_autoencoder")
# The methods and properties that users may rely on. The others serve the rest of the package.
MEMBERS = {"encode", "beta", "target_rate_bits", "prior", "decoder", "compile", "fit", "predictive", "decode", "rate"}
MEMBERS |= {"config", "settings", "history", "metrics", "with_values", "command", "bits_per_input", "load", "take"}
MEMBERS |= {"input_shape", "distribution", "gap", "terms", "as_json", "at", "best", "log_ratio"}


def cell(text: object) -> str:
    return str(text).replace("|", r"\|")


def default_of(flag: absl_flags.Flag) -> str:
    return "" if flag.default in (None, "", []) else f"`{flag.default}`"


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(map(cell, row))} |" for row in (header, ["---"] * len(header), *rows))


def commands_page() -> Iterator[str]:
    modules = {
        each.name: importlib.import_module(f"{commands.__name__}.{each.name}")
        for each in pkgutil.iter_modules(commands.__path__)
    }
    flags = {name: absl_flags.FlagValues() for name in modules}
    yield from ("# Commands and flags", NOTICE)
    yield (
        "`vdb NAME`, `python bin/NAME.py` and `./run NAME` are the same, and `--help` prints what stands here. "
        "The [glossary](tutorial.md#glossary) defines the symbols."
    )
    for name, module in modules.items():
        module.define_flags(flags[name])
        own = [flags[name][flag] for flag in flags[name]]
        yield from (f"## {name}", re.sub(r"(?m)^  (?=vdb )", "    ", inspect.getdoc(module) or ""))
        if name in (*TRAINING, "sweep"):
            own = [flag for flag in own if flag.name not in DECLARED]
            yield "It takes the [settings](#settings), and:"
        yield table(["Flag", "Default", "Meaning"], [[f"`--{f.name}`", default_of(f), help_of(f)] for f in own])
    yield "## Settings"
    yield "These are also the fields of `vdb_tf.Settings`. The columns are defaults; a dash marks what a command fixes."
    yield table(
        ["Flag", *(f"`{name}`" for name in TRAINING), "Meaning"],
        [
            [
                f"`--{setting}`",
                *(default_of(flags[name][setting]) if setting in flags[name] else "–" for name in TRAINING),
                help_of(flags["train"][setting]),
            ]
            for setting in DECLARED
        ],
    )


def public_names() -> Iterator[tuple[str, Any]]:
    members = {name: getattr(vdb_tf, name) for name in dir(vdb_tf)}
    for name, member in sorted(members.items(), key=lambda item: (inspect.ismodule(item[1]), item[0])):
        if inspect.ismodule(member):
            yield from ((f"{name}.{inner}", getattr(member, inner)) for inner in member.__all__)
        else:
            yield name, member


def call_of(name: str, function: Any) -> str:
    """The signature without types, and without a default that has no short name."""
    parameters = [
        each.replace(annotation=each.empty, default=... if "<" in repr(each.default) else each.default)
        if each.default is not each.empty
        else each.replace(annotation=each.empty)
        for each in inspect.signature(function).parameters.values()
        if each.name not in ("self", "cls")
    ]
    return f"`{name}{inspect.Signature(parameters)}`".replace("Ellipsis", "...")


def members_of(kind: type) -> Iterator[str]:
    """The methods and properties that users may rely on."""
    bases = [base for base in reversed(kind.__mro__) if base.__module__.startswith("vdb_tf")]
    if kind in (vdb_tf.Autoencoder, vdb_tf.BottleneckRegressor):
        bases = [kind]
        yield "- Those of [`DeficiencyBottleneck`](#deficiencybottleneck)."
    for name, member in {name: member for base in bases for name, member in vars(base).items()}.items():
        is_property = isinstance(member, property | functools.cached_property)
        if name in MEMBERS and (is_property or inspect.isfunction(member)) and member.__doc__:
            title = f"`{name}`" if is_property else call_of(name, member)
            yield f"- {title}: {' '.join(member.__doc__.split())}"


def in_markdown(docstring: str) -> str:
    """A section such as `Args:` becomes a list."""
    text = re.sub(r"(?m)^(Args|Attributes|Returns|Raises):\n", r"*\1:*\n\n", docstring)
    text = re.sub(r"(?m)^    ([\w*]+(?:, \w+)*): ", r"- `\1`: ", text)
    return re.sub(r"(?m)^    ", "", text)


def api_page() -> Iterator[str]:
    yield from ("# Python API", NOTICE)
    yield "All names are under `vdb_tf`. N counts examples; the [glossary](tutorial.md#glossary) has the other symbols."
    for name, member in public_names():
        if not callable(member):  # A constant
            continue
        if not member.__doc__ or member.__doc__.startswith(f"{member.__name__}("):  # A dataclass's own
            raise ValueError(f"vdb_tf.{name} has no docstring")
        yield f"## {name}"
        if member is vdb_tf.Settings:
            yield "Its fields are [the commands' settings](commands.md#settings)."
        elif not (inspect.isclass(member) and issubclass(member, Exception)):
            yield call_of(name.rpartition(".")[2], member.__init__ if hasattr(member, "get_config") else member)
        yield in_markdown(inspect.cleandoc(member.__doc__))
        if inspect.isclass(member) and (lines := "\n".join(members_of(member))):
            yield from ("*Methods and properties:*", lines)


def pages() -> dict[Path, str]:
    made = {"commands.md": commands_page(), "api.md": api_page()}
    return {Path(__file__).with_name(name): "\n\n".join(parts) + "\n" for name, parts in made.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
