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

from vdb_tf.cli import commands
from vdb_tf.cli.console import err, out, print_notes
from vdb_tf.errors import InputError, VdbError

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


def main() -> None:
    """The `vdb` command."""
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    name, *arguments = sys.argv[1:] or ["--help"]
    if name in names:
        sys.exit(run(name, arguments))
    if name not in ("--help", "-h"):
        err.print(f"error: unknown command {name!r}; expected one of {', '.join(names)}")
        sys.exit(BAD_INPUT)
    out.print("Usage: vdb COMMAND [flags]. For a command's flags: vdb COMMAND --help\n")
    for name in names:
        out.print(f"  {name:<19}{inspect.cleandoc(_command(name).__doc__ or '').splitlines()[0]}")


def run(name: str, arguments: Sequence[str] | None = None) -> int:
    """Runs one command, by default on this process's arguments, and returns its exit code."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every terminal has β.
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
        command.run(flags)
    except (absl_flags.Error, InputError) as error:
        return _report(error, BAD_INPUT)
    except (VdbError, OSError) as error:
        return _report(error, FAILED)
    except KeyboardInterrupt:
        err.print("Interrupted. Whatever had been saved is kept, and the same command goes on from there.")
        return INTERRUPTED
    return 0


def _command(name: str) -> ModuleType:
    return importlib.import_module(f"{commands.__name__}.{name}")


def _report(error: Exception, code: int) -> int:
    cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error)
    err.print("error:", " ".join(cause.splitlines()))
    return code


def _help(command: ModuleType, flags: absl_flags.FlagValues) -> str:
    lines = [inspect.cleandoc(command.__doc__ or ""), "", "Flags:"]
    for flag in (flags[name] for name in flags):
        default = "" if flag.default in (None, "", []) else f" (default: {flag.default})"
        lines.append(f"  --{flag.name}{default}")
        lines += textwrap.wrap(flag.help or "", 100, initial_indent=" " * 6, subsequent_indent=" " * 6)
    return "\n".join(lines)
