"""`explain` on a made-up table of 10,000 rows and 30 columns, of which 26 are noise.

python benchmarks/explanation.py FOLDER

FOLDER gets the table, a run on it, explanation.json and explanation.png, which the docs show as
images/information_columns.png.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

import vdb_tf
from vdb_tf.experiments.explanation import explain


def made_up_table(rows: int = 10_000) -> pd.DataFrame:
    """`left` and `right` matter only through whether their signs agree. `dose` and `site` each matter alone."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        random.normal(size=(rows, 23)), columns=["left", "right", "dose", *(f"noise {n}" for n in range(20))]
    )
    for name in ("site", *(f"noise {n}" for n in range(20, 26))):
        table[name] = random.choice(list("ABCD"), rows)
    logits = 3 * np.sign(table["left"] * table["right"]) + 2 * table["dose"] + 3 * (table["site"] == "A") - 0.75
    return table.assign(outcome=np.where(random.logistic(size=rows) < logits, "yes", "no"))


def main(folder: str) -> None:
    Path(folder).mkdir(parents=True, exist_ok=True)
    made_up_table().to_csv(table := Path(folder) / "table.csv", index=False)
    settings = vdb_tf.settings_for({"dataset": str(table), "target": "outcome", "beta": 1e-3, "epochs": 1})
    run = vdb_tf.train(settings, checkpoint_dir=Path(folder) / "run")
    started = time.process_time()
    found = explain(run.path, folder)
    print(f"CPU seconds: {time.process_time() - started:.0f}")
    print(pd.Series(found["bits"]).sort_values(ascending=False).round(3).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
