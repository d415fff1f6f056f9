"""What a process costs, as Linux reports it."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from vdb_tf.environment import thread_options


class Cost(NamedTuple):
    cpu_seconds: float  # Its own children's included
    peak_megabytes: float  # Never below the caller's own size when it started


def cost_of_python(*arguments: object) -> Cost:
    """Runs Python on one thread. Its output is shown only if it fails."""
    command, environment = [sys.executable, *map(str, arguments)], thread_options(1) | {"OPENBLAS_NUM_THREADS": "1"}
    with tempfile.TemporaryFile("w+") as log:
        child = subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | environment)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        if child.returncode:
            log.seek(0)
            sys.exit(f"{' '.join(command)} failed:\n{log.read()}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def cost_of_command(name: str, **flags: object) -> Cost:
    script = Path(__file__).parents[1] / "bin" / f"{name}.py"
    return cost_of_python(script, *(f"--{flag}={value}" for flag, value in flags.items()))


def peak_megabytes() -> float:
    """The most that has been resident in this process. Unlike `ru_maxrss`, it owes nothing to its parent."""
    (kilobytes,) = re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes) * 1024 / 1e6
