"""Times each command, cold, beside its floor, and prints a Markdown table. For Linux; use an otherwise idle machine.

    python -m benchmarks.commands FOLDER [--only predict photos] [--output results/commands.md]

FOLDER keeps the inputs, which are made from MNIST and CIFAR-10 the first time that they are needed.
"""

import argparse
import functools
import json
import os
import platform
import re
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from typing import Any

from benchmarks.commands import inputs
from benchmarks.commands.rows import LATENCY, LATENCY_BATCHES, ROWS, Row
from benchmarks.processes import cost_of_python
from vdb_tf import files
from vdb_tf.environment import tensorflow_options

ROOT = Path(__file__).resolve().parents[2]
WORK = {
    "decoding": "decoding",
    "loading": "`np.load`",
    "parsing": "`csv.reader`",
    "forward": "forward passes",
    "gradients": "the encoder's gradients",
}
LEGEND = """\
Times are CPU seconds on one thread. Each row is a new process, with an empty cache unless it says *again*. *Whole* is
that process, and *function* the part of it that the command's Python function takes, its tracing included. The *floor*
is a process that only imports what is named, plus the bare work that is named. The photos are JPEG files of 320 × 240;
they and the arrays are read by `vdb_tf.data.load`. The corrupted sets are regenerated, which is part of their time.
"""


def result_of(module: str, *arguments: str) -> tuple[Any, float]:
    """What one of the modules here writes down, and the CPU seconds of its process."""
    seconds = cost_of_python("-m", f"{__package__}.{module}", "result.json", *arguments).cpu_seconds
    return json.loads(Path("result.json").read_text()), seconds


@functools.cache
def importing(modules: str) -> float:
    return cost_of_python("-c", f"import {modules}").cpu_seconds


def machine() -> str:
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    return (
        f"On {processor[0]}, with Python {platform.python_version()} and TensorFlow {metadata.version('tensorflow')}."
    )


def line_for(row: Row, bare: dict[str, float]) -> str:
    for folder in ["out"] if row.again else ["out", "cache"]:
        shutil.rmtree(folder, ignore_errors=True)
    (function, megabytes), whole = result_of("timed", row.function, row.imports, *row.line.split())
    floor = importing(row.imports) + bare.get(row.work, 0)
    parts = [f"`{row.imports}`", *(WORK[part.split()[0]] for part in row.work.split(" + ") if part)]
    figures = [f"{whole:.1f}", "" if function is None else f"{function:.1f}", f"{floor:.2f}", f"{whole / floor:.1f}"]
    return "| " + " | ".join([row.name, row.given, *figures, f"{megabytes:,.0f}", ", ".join(parts)]) + " |"


def report(rows: list[Row], batches: tuple[int, ...]) -> str:
    requests = {size: (f"request served {size}", f"request mnist_run {size}") for size in batches}
    work = [row.work for row in rows if row.work] + [each for pair in requests.values() for each in pair]
    needed = dict.fromkeys(inputs.named_in(" ".join([row.line for row in rows] + work)))
    if missing := [name for name in needed if not Path(name).exists()]:
        subprocess.run([sys.executable, "-m", inputs.__name__, *missing], check=True, stdout=subprocess.DEVNULL)
    bare = result_of("floors", *work)[0] if work else {}
    lines: list[str] = []

    def say(line: str) -> None:
        lines.append(line)
        print(line, flush=True)

    if rows:
        say(LEGEND)
        say("| What | Input | Whole | Function | Floor | Whole / floor | Peak memory (MB) | The floor is |")
        say("|---|---|--:|--:|--:|--:|--:|---|")
    for row in rows:
        say(line_for(row, bare))
    if requests:
        say("\nThe export's latency for the MLP, in process, against the model's forward pass under `tf.function`:\n")
        say("| Batch | Export (CPU ms) | Forward pass (CPU ms) | Ratio |\n|--:|--:|--:|--:|")
    for size, pair in requests.items():
        served, forward = map(bare.get, pair)
        say(f"| {size} | {1000 * served:.2f} | {1000 * forward:.2f} | {served / forward:.2f} |")
    return "\n".join(lines) + "\n"


def main() -> None:
    names = [*dict.fromkeys(row.name for row in ROWS), LATENCY]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--output", type=lambda name: Path(name).resolve(), help="also write the tables to this file")
    given = parser.parse_args()
    os.environ.update(
        tensorflow_options(),
        PYTHONPATH=os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(ROOT)])),
        VDB_DATA_DIR=str(files.data_dir().resolve()),
        VDB_CACHE_DIR=str(given.folder.resolve() / "cache"),
    )
    given.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(given.folder)
    if any(Path().iterdir()) and not Path("unfinished").is_dir():  # `out` and `cache` will be removed.
        sys.exit(f"{given.folder} holds other files: name a new folder, or one that this benchmark has used")
    Path("unfinished").mkdir(exist_ok=True)
    text = report([row for row in ROWS if row.name in given.only], LATENCY_BATCHES if LATENCY in given.only else ())
    if given.output:
        given.output.write_text(
            f"# What users wait for\n\n    python -m benchmarks.commands FOLDER\n\n{machine()}\n\n{text}"
        )


if __name__ == "__main__":
    main()
