"""Runs one row's command, and writes down the CPU seconds that it spent in its Python function, and its peak memory."""

import functools
import json
import sys
import time
from pathlib import Path

import vdb_tf
from benchmarks.processes import peak_megabytes
from vdb_tf.cli import main
from vdb_tf.cli.startup import start_tensorflow


def clock(name: str, spent: list[float]) -> None:
    """Replaces `vdb_tf.NAME` wherever it has been imported, so that the command calls it with a clock running."""
    function = functools.reduce(getattr, name.split("."), vdb_tf)

    def timed(*arguments: object, **options: object) -> object:
        started = time.process_time()
        result = function(*arguments, **options)
        spent.append(time.process_time() - started)
        return result

    for module in [module for name, module in sys.modules.items() if name.startswith("vdb_tf.")]:
        if vars(module).get(function.__name__) is function:
            setattr(module, function.__name__, timed)


if __name__ == "__main__":
    result, function, imports, command, *flags = sys.argv[1:]
    spent: list[float] = []
    if imports == "tensorflow":
        start_tensorflow()
    if function:
        clock(function, spent)
    if command == "load":
        vdb_tf.data.load(*flags)
    elif code := main.run(command, flags):
        sys.exit(code)
    Path(result).write_text(json.dumps([sum(spent) if spent else None, peak_megabytes()]))
