"""A whole `train_mnist` command against its training steps alone, and its memory as it goes. For Linux.

python benchmarks/whole_run.py [flags for train_mnist]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from memory import megabytes

SCRIPT = Path(__file__).parents[1] / "bin/train_mnist.py"


def main(*flags: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-u", SCRIPT, f"--checkpoint_dir={folder}", *flags]
        started, ends, resident = time.perf_counter(), [], []
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
            for line in child.stdout:
                if line.startswith("Epoch"):
                    ends.append(time.perf_counter())
                    resident.append(megabytes(child.pid, "VmRSS"))
                elif line.startswith("Training to epoch"):
                    peak = megabytes(child.pid, "VmHWM")
        whole = time.perf_counter() - started
        seconds = pd.read_csv(Path(folder) / "history.csv")["training_seconds"]
    later_steps, later_epochs = seconds[1:].sum(), ends[-1] - ends[0]  # The first epoch also traces the graphs.
    steps = later_steps * len(seconds) / (len(seconds) - 1)
    print(f"The command / its steps: {whole / steps:.3f} ({whole:.0f} s / {steps:.0f} s, {len(seconds)} epochs)")
    print(f"Scoring and checkpoints: {1 - later_steps / later_epochs:.1%} of an epoch")
    quarters = ", ".join(f"{resident[len(resident) * quarter // 4 - 1]:.0f}" for quarter in (1, 2, 3, 4))
    print(f"Memory (MB): {peak:.0f} at the peak; {quarters} after each quarter of the epochs")


if __name__ == "__main__":
    main(*sys.argv[1:])
