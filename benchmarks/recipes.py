"""The fast recipe on MNIST, beside its deterministic control and the paper's recipe, over four seeds.

    python benchmarks/recipes.py RUNS_FOLDER [RECIPE...]

It trains what is missing in RUNS_FOLDER, adds a line for each run to results/recipes.csv, and prints the table of
docs/performance.md. A time is that of the whole command on one thread, and is left out unless it made the whole run.
"""

import json
import sys
from pathlib import Path

import pandas as pd
from processes import cost_of_command

import vdb_tf

RESULTS = Path(__file__).parents[1] / "results" / "recipes.csv"
SEEDS = range(4)
RECIPES = {
    "fast": {"recipe": "fast"},
    "fast_bfloat16": {"recipe": "fast", "precision": "mixed_bfloat16"},
    "deterministic": {"recipe": "fast", "objective": "deterministic"},
    "paper": {"beta": 1e-5},
}
COLUMNS = {"error": (100, 2), "rate_bits": (1, 1), "log_loss_bits": (1, 3), "mnistc": (100, 1), "cpu_seconds": (1, 0)}


def measure(given: dict[str, object], runs: Path) -> dict[str, float | None]:
    folder = runs / vdb_tf.Settings(**given).folder_name(vdb_tf.data.load("mnist").fingerprint)
    is_new = not folder.exists()
    seconds = cost_of_command("train_mnist", checkpoint_dir=folder, **given).cpu_seconds
    cost_of_command("eval_mnistc", checkpoint_dir=folder, corruptions="regenerated")
    scores = vdb_tf.Run(folder).metrics
    return {
        "error": 1 - scores["test_accuracy"],
        "rate_bits": scores["test_rate_bits"],
        "log_loss_bits": scores["test_log_loss_bits"],
        "mnistc": json.loads((folder / "mnistc.json").read_text())["mean_error"],
        "cpu_seconds": seconds if is_new else None,
    }


def recorded() -> list[dict]:
    return pd.read_csv(RESULTS).to_dict("records") if RESULTS.exists() else []


def in_words(values: pd.Series, digits: int) -> str:
    """The mean and the standard deviation, as far as there are values for them."""
    return " ± ".join(f"{figure:,.{digits}f}" for figure in (values.mean(), values.std())[: len(values)])


def main(runs: str, *names: str) -> None:
    for name in names or RECIPES:
        for seed in SEEDS:
            if all((row["recipe"], row["seed"]) != (name, seed) for row in recorded()):
                row = {"recipe": name, "seed": seed} | measure(RECIPES[name] | {"seed": seed}, Path(runs))
                pd.DataFrame([*recorded(), row]).to_csv(RESULTS, index=False, float_format="%.5f")
    for name, rows in pd.DataFrame(recorded()).groupby("recipe"):
        cells = (in_words(unit * rows[column].dropna(), digits) for column, (unit, digits) in COLUMNS.items())
        print(f"| {name} | {len(rows)} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
