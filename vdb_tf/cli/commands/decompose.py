"""Splits what two sources tell about a target into unique, shared and synergistic information.

Prints the paper's two decompositions side by side, in bits, each with a certified error bound.

  vdb decompose --example
  vdb decompose --input=visits.csv --target=diagnosis --sources=scan,blood
  vdb decompose --input=counts.csv --target=diagnosis --sources=scan,blood --weights=patients
  vdb decompose --input=joint.npy --json=result.json --figure=result.png
"""

from pathlib import Path
from typing import TYPE_CHECKING

from absl import flags as absl_flags

from vdb_tf import files
from vdb_tf.cli.console import err, out, print_table
from vdb_tf.errors import InputError

if TYPE_CHECKING:
    from vdb_tf.theory import Comparison, Joint

_COLUMN_FLAGS = ("target", "sources", "weights")
_SYMBOLS_SHOWN = 8


def define_flags(flags: absl_flags.FlagValues) -> None:
    for name, description in {
        "input": "A CSV file with a header row, or an .npy file of probabilities p[y, x, z].",
        "target": "The CSV's column for Y.",
        "weights": "The CSV's column of counts or other weights. Without it, each row is one observation.",
        "json": "Write the results to this file: a list with one entry for each joint.",
        "figure": "Draw the decompositions in this .png, .pdf or .svg file.",
        "curves": "Draw the IB and DB curves of the first source and the target in this file.",
    }.items():
        absl_flags.DEFINE_string(name, None, description, flag_values=flags)
    absl_flags.DEFINE_list("sources", None, "The CSV's two columns for X and Z, as X,Z.", flag_values=flags)
    absl_flags.DEFINE_bool("example", False, "Run the paper's Examples 5 and 6.", flag_values=flags)
    absl_flags.DEFINE_float("tolerance", 1e-6, "The largest acceptable error, in bits.", flag_values=flags)


def run(flags: absl_flags.FlagValues) -> None:
    from vdb_tf import theory
    from vdb_tf.theory import figures

    outputs = _outputs(flags)
    for name in outputs.keys() - {"json"}:
        figures.check_format(outputs[name])
    joints = _joints(flags)
    if "curves" in outputs:  # First, because its limit on the alphabets is the lowest.
        figures.save(figures.plot_curves(joints), outputs["curves"])
    comparisons = [theory.compare(joint, tolerance=flags.tolerance) for joint in joints]
    if "json" in outputs:
        files.write_json(outputs["json"], [comparison.as_json() for comparison in comparisons])
    if "figure" in outputs:
        figures.save(figures.plot_decompositions(comparisons), outputs["figure"])
    for comparison in comparisons:
        _print(comparison)
    for path in outputs.values():
        out.print(f"Wrote {path}")


def _outputs(flags: absl_flags.FlagValues) -> dict[str, Path]:
    """The files to write, by flag. None of them is the input, or another of them."""
    given = {name: flags[name].value for name in ("input", "json", "figure", "curves")}
    paths = {name: Path(value).expanduser() for name, value in given.items() if value}
    owners: dict[Path, str] = {}
    for name, path in paths.items():
        if path.is_dir():
            raise InputError(f"--{name}: expected a file, received the folder {path}")
        if (owner := owners.setdefault(path.resolve(), name)) != name:
            raise InputError(f"--{owner} and --{name}: expected different files, received {path} for both")
    paths.pop("input", None)
    return paths


def _joints(flags: absl_flags.FlagValues) -> list["Joint"]:
    from vdb_tf import theory

    if flags.example == bool(flags.input):
        raise InputError(f"expected either --input or --example, received {'both' if flags.example else 'neither'}")
    if flags.example or flags.input.lower().endswith(".npy"):
        if stray := [name for name in _COLUMN_FLAGS if flags[name].present]:
            raise InputError(f"--{stray[0]} names a column, so it goes only with a CSV file as --input")
        return theory.paper_examples() if flags.example else [theory.read_array(flags.input)]
    if not (flags.target and flags.sources):
        raise InputError("a CSV file needs the names of its columns: --target=Y --sources=X,Z")
    return [theory.read_table(flags.input, flags.target, flags.sources, flags.weights)]


def _print(comparison: "Comparison") -> None:
    from vdb_tf.theory.report import MEASURES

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
