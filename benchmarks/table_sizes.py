"""The time and the peak memory of the whole `train` command, with no flags, as a table grows. For Linux.

    python benchmarks/table_sizes.py 1000 10000
    python benchmarks/table_sizes.py 250000 1000000 --task=classification

The table is made up: 20 columns of numbers, 7 of categories and 3 of booleans, some with gaps. A third of them bear
on the target, partly in ways that no linear model sees. Each command starts with an empty cache.
"""

import argparse
import json
import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from processes import cost_of_command

TASKS = ("classification", "regression")


def made_up_table(rows: int, task: str, seed: int = 0) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    x, codes = random.normal(size=(20, rows)), [random.integers(count, size=rows) for count in (3, 4, 5, 6, 8, 12, 30)]
    flags = random.random((3, rows)) < 0.3
    signal = x[0] - 0.5 * x[1] + np.sin(2 * x[2]) + x[3] * x[4] + (x[5] > 0.5) + 0.7 * flags[0] * x[6]
    signal += np.cos(codes[1]) + 0.5 * np.cos(codes[6])
    x[[1, 10, 11]] = np.exp(x[[1, 10, 11]])
    x[[0, 12, 13]] = np.where(random.random((3, rows)) < 0.1, np.nan, x[[0, 12, 13]])
    table = {f"number {n}": column.round(4) for n, column in enumerate(x)}
    table |= {f"category {n}": pd.Categorical(each).rename_categories("kind {}".format) for n, each in enumerate(codes)}
    table |= {f"boolean {n}": np.where(each, "yes", "no") for n, each in enumerate(flags)}
    if task == "regression":
        return pd.DataFrame(table | {"y": (100 + 10 * signal + random.normal(0, 5, rows)).round(2)})
    return pd.DataFrame(table | {"y": np.where(random.logistic(size=rows) < 1.5 * signal, "ill", "well")})


def measure(rows: int, task: str, folder: Path) -> list[str]:
    made_up_table(rows, task).to_csv(table := folder / "table.csv", index=False)
    os.environ["VDB_CACHE_DIR"] = str(folder / "cache")
    costs = cost_of_command("train", dataset=table, target="y", checkpoint_dir=folder / "run")
    metrics = json.loads((folder / "run/metrics.json").read_text())
    losses = (metrics[f"{model}test_log_loss_bits"] for model in ("", "linear_"))
    size = f"{table.stat().st_size / 1e6:.3g}"
    return [f"{rows:,}", task, size, *(f"{cost:,.0f}" for cost in costs), *(f"{loss:.3f}" for loss in losses)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("rows", type=int, nargs="+")
    parser.add_argument("--task", choices=TASKS)
    arguments = parser.parse_args()
    print("| Rows | Task | CSV (MB) | CPU seconds | Peak memory (MB) | Log-loss (bits) | Linear model's |")
    print("|--:|---|--:|--:|--:|--:|--:|")
    for rows in arguments.rows:
        for task in [arguments.task] if arguments.task else TASKS:
            with tempfile.TemporaryDirectory() as folder:
                print(f"| {' | '.join(measure(rows, task, Path(folder)))} |", flush=True)


if __name__ == "__main__":
    main()
