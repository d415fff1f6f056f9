"""Finds a command, parses its flags, and turns its failures into one line and an exit code."""

import importlib
import inspect
import io
import pkgutil
import sys
import textwrap
from collections.abc import Sequence
from types import ModuleType

from absl import flags as absl_flags

from vdb_tf import __version__
from vdb_tf.cli import commands
from vdb_tf.cli.console import err, make_way_for, out, print_notes
from vdb_tf.cli.options import help_of
from vdb_tf.errors import InputError, VdbError, out_of_memory

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130
_NO_CODER = "on this platform the coder is built from source: install Rust, and then pip install 'vdb_tf[coder]'"
_OUTPUT_FLAGS = ("output", "json", "figure", "curves")
_BY_PURPOSE = {
    "Train": "train train_mnist train_cifar10 train_autoencoder",
    "Use a run": "evaluate predict export_model explain eval_mnistc eval_cifar10c",
    "Code": "send receive compress decompress",
    "Study": "sweep reproduce decompose",
}


def main() -> None:
    """The `vdb` command."""
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    name, *arguments = sys.argv[1:] or ["--help"]
    if name in names:
        sys.exit(run(name, arguments))
    if name == "--version":
        return out.print(f"vdb_tf {__version__}")
    if name not in ("--help", "-h"):
        err.print(f"error: unknown command {name!r}; expected one of {', '.join(names)}")
        sys.exit(BAD_INPUT)
    out.print("Usage: vdb COMMAND [flags]. For a command's flags: vdb COMMAND --help. For the version: vdb --version")
    for purpose, some in _BY_PURPOSE.items():
        out.print(f"\n{purpose}:")
        for name in some.split():
            summary = inspect.cleandoc(_command(name).__doc__ or "").splitlines()[0]
            out.print(textwrap.fill(summary, 100, initial_indent=f"  {name:<19}", subsequent_indent=" " * 21))
    out.print("\nA first run, offline: vdb train_mnist --dataset=mnist_sample --recipe=fast")


def run(name: str, arguments: Sequence[str] | None = None) -> int:
    """Runs one command, by default on this process's arguments, and returns its exit code."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every terminal has β.
    if "--version" in arguments:
        out.print(f"vdb_tf {__version__}")
        return 0
    command = _command(name)
    flags = absl_flags.FlagValues()  # Our own, so that the flags of TensorFlow and TFDS stay out.
    command.define_flags(flags)
    if {"--help", "-h"} & set(arguments):
        out.print(_help(command, flags))
        return 0
    try:
        if stray := flags([name, *arguments])[1:]:
            raise InputError(f"unexpected argument {stray[0]!r}; flags are written --name=value")
        print_notes()
        with make_way_for(flags[name].value for name in _OUTPUT_FLAGS if name in flags):
            command.run(flags)
    except (absl_flags.Error, InputError) as error:
        return _report(_in_words(error), BAD_INPUT)
    except Exception as error:
        if cause := _known_cause(error):
            return _report(cause, FAILED)
        raise
    except KeyboardInterrupt:
        err.print("Interrupted. Whatever had been saved is kept, and the same command goes on from there.")
        return INTERRUPTED
    return 0


def _command(name: str) -> ModuleType:
    return importlib.import_module(f"{commands.__name__}.{name}")


def _known_cause(error: Exception) -> str | None:
    """What to tell the user, unless the error is a bug, which keeps its traceback."""
    if isinstance(error, ModuleNotFoundError) and error.name == "constriction":
        return _NO_CODER
    if isinstance(error, RuntimeError) and "home directory" in str(error):  # From pathlib
        return "a path starts with ~ and a name that is no user's; for a file of that name, write ./~"
    return out_of_memory(error) or (_in_words(error) if isinstance(error, VdbError | OSError) else None)


def _in_words(error: Exception) -> str:
    return f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error)


def _report(cause: str, code: int) -> int:
    err.print("error:", " ".join(cause.splitlines()))
    return code


def _help(command: ModuleType, flags: absl_flags.FlagValues) -> str:
    lines = [inspect.cleandoc(command.__doc__ or ""), "", "Flags:"]
    for flag in (flags[name] for name in flags):
        default = "" if flag.default in (None, "", []) else f" (default: {flag.default})"
        lines.append(f"  --{flag.name}{default}")
        text = help_of(flag)
        lines += textwrap.wrap(text, 100, initial_indent=" " * 6, subsequent_indent=" " * 6)
    return "\n".join(lines)
