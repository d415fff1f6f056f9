"""Splits what two sources tell about a target into unique, shared and synergistic information.

Prints two decompositions side by side, in bits: the established one (BROJA), and the paper's own, by deficiency. The
error bound of each is proved for the table's own frequencies, and leaves out sampling error.

  vdb decompose --example
  vdb decompose --input=visits.csv --target=diagnosis --sources=scan,blood
  vdb decompose --input=counts.csv --target=diagnosis --sources=scan,blood --weights=patients
  vdb decompose --input=visits.csv --target=diagnosis --sources=height,weight --bins=3
  vdb decompose --input=joint.npy --json=result.json --figure=result.png
"""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from absl import flags as absl_flags

from vdb_tf import files, outputs
from vdb_tf.cli.console import err, out, print_table
from vdb_tf.errors import InputError

if TYPE_CHECKING:
    from vdb_tf.theory import Comparison, Joint

_COLUMN_FLAGS = ("target", "sources", "weights", "bins")
_SYMBOLS_SHOWN = 8

_is_result = outputs.starts_with(r'\[\s*(\]\s*\Z|\{.*?"broja":)')


def define_flags(flags: absl_flags.FlagValues) -> None:
    absl_flags.DEFINE_string(
        "input", None, "A CSV file with a header row, or an .npy file of probabilities p[y, x, z].", flag_values=flags
    )
    absl_flags.DEFINE_string("target", None, "The CSV's column to be predicted, Y.", flag_values=flags)
    absl_flags.DEFINE_list("sources", None, "The CSV's two columns that tell about it, as X,Z.", flag_values=flags)
    for name, description in {
        "weights": "The CSV's column of counts or other weights. Without it, each row is one observation.",
        "bins": "Cut each column of measurements into this many bins of equal weight; or by column, as height:3,age:4.",
        "json": "Write the results to this file, as a JSON list. With /dev/stdout, the table goes to standard error.",
        "figure": "Draw the decompositions in this .png, .pdf or .svg file.",
        "curves": "Draw in this file what the two bottlenecks keep about the target as they compress the first source.",
    }.items():
        absl_flags.DEFINE_string(name, None, description, flag_values=flags)
    absl_flags.DEFINE_bool(
        "example", False, "Run the paper's Examples 5 and 6, in place of --input.", flag_values=flags
    )
    absl_flags.DEFINE_float("tolerance", 1e-6, "The largest acceptable error, in bits.", flag_values=flags)


def run(flags: absl_flags.FlagValues) -> None:
    from vdb_tf import theory
    from vdb_tf.theory import figures

    paths = _outputs(flags)
    joints = _joints(flags)
    if "curves" in paths:  # First, because its limit on the alphabets is the lowest.
        figures.save(figures.plot_curves(joints), paths["curves"])
    comparisons = [theory.compare(joint, tolerance=flags.tolerance) for joint in joints]
    if "json" in paths:
        files.write_json(paths["json"], [comparison.as_json() for comparison in comparisons])
    if "figure" in paths:
        figures.save(figures.plot_decompositions(comparisons), paths["figure"])
    for comparison in comparisons:
        _print(comparison)
    for path in paths.values():
        out.print(f"Wrote {path}")


def _outputs(flags: absl_flags.FlagValues) -> dict[str, Path]:
    """The files to write, by flag. None of them is the input, another of them, or someone else's."""
    from vdb_tf.theory import figures

    given = {name: flags[name].value for name in ("input", "json", "figure", "curves")}
    paths = {name: Path(value).expanduser() for name, value in given.items() if value}
    owners: dict[str, str] = {}
    for name, path in paths.items():
        if path.is_dir():
            raise InputError(f"--{name}: expected a file, received the folder {path}")
        if not files.is_stream(path) and (owner := owners.setdefault(os.path.realpath(path), name)) != name:
            raise InputError(f"--{owner} and --{name}: expected different files, received {path} for both")
        if name == "json":
            outputs.checked("--json", path, _is_result, filter(None, [flags.input]))
        elif name != "input":
            figures.checked_output(path, f"--{name}")
    paths.pop("input", None)
    return paths


def _bins(text: str | None) -> int | dict[str, int] | None:
    if text is None:
        return None
    try:
        if ":" not in text:
            return int(text)
        return {name: int(count) for name, _, count in (part.rpartition(":") for part in text.split(","))}
    except ValueError as error:
        raise InputError(
            f"--bins: expected a number, or numbers by column as height:3,age:4; received {text!r}"
        ) from error


def _joints(flags: absl_flags.FlagValues) -> list[Joint]:
    from vdb_tf import theory

    if flags.example == bool(flags.input):
        raise InputError(f"expected either --input or --example, received {'both' if flags.example else 'neither'}")
    if flags.example or flags.input.lower().endswith(".npy"):
        if stray := [name for name in _COLUMN_FLAGS if flags[name].present]:
            raise InputError(
                f"--{stray[0]} {'cuts' if stray[0] == 'bins' else 'names'} a column, so it needs a CSV file as --input"
            )
        return theory.paper_examples() if flags.example else [theory.read_array(flags.input)]
    if not (flags.target and flags.sources):
        raise InputError("a CSV file needs the names of its columns: --target=Y --sources=X,Z")
    return [theory.read_table(flags.input, flags.target, flags.sources, flags.weights, bins=_bins(flags.bins))]


def _print(comparison: Comparison) -> None:
    from vdb_tf.theory.decomposition import MEASURES

    joint, mutual, by_deficiency = comparison.joint, comparison.mutual, comparison.deficiency
    y, x, z = joint.names
    out.print(joint.title + (f", total weight {joint.total_weight:.10g}" if joint.total_weight else ""))
    for name, symbols in zip(joint.names, joint.symbols or (), strict=False):
        more = f" and {len(symbols) - _SYMBOLS_SHOWN} more" if len(symbols) > _SYMBOLS_SHOWN else ""
        out.print(f"  {name}: {', '.join(map(repr, symbols[:_SYMBOLS_SHOWN]))}{more}")
    for name, group in joint.lookalikes():
        err.print(f"warning: in column {name!r}, {' and '.join(map(repr, group))} count as different symbols")
    terms = [*comparison.terms(), ("total", mutual.yxz, mutual.yxz)]
    rows = [(label, f"{left:.6f}", f"{right:.6f}") for label, left, right in terms]
    rows.append(("error bound", f"{comparison.broja.error_bound:.1e}", f"{by_deficiency.error_bound:.1e}"))
    out.print()
    print_table([f"Bits about {y}", *MEASURES], rows)
    out.print()
    out.print(f"I({y}; {x}) = {mutual.yx:.6f} bits, I({y}; {z}) = {mutual.yz:.6f} bits")
    out.print(f"Deficiency of {z} with respect to {x}: {by_deficiency.delta_x:.6f} bits")
    out.print(f"Deficiency of {x} with respect to {z}: {by_deficiency.delta_z:.6f} bits\n")
