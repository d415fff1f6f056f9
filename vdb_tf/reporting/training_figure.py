"""`training.png`: accuracy by epoch, and the path through the information plane."""

from pathlib import Path

import pandas as pd
from matplotlib.ticker import MaxNLocator

from vdb_tf.reporting.figures import new_figure, save_figure

_SPLITS = {"train": ("0.55", "^"), "test": ("C0", "o")}


def draw_training(history: pd.DataFrame, path: Path) -> None:
    history = history.dropna(subset="test_accuracy")
    figure = new_figure(10, 3.8)
    accuracy, plane = figure.subplots(1, 2)
    has_rate = history["test_rate_bits"].notna().all()
    for split, (colour, marker) in _SPLITS.items():
        accuracy.plot(
            history["epoch"],
            100 * history[f"{split}_accuracy"],
            ".-",
            color=colour,
            markersize=3,
            label=split,
        )
        across, up = history[f"{split}_rate_bits" if has_rate else "epoch"], history[f"{split}_j_bits"]
        plane.plot(across, up, color=colour, linewidth=0.8)
        points = plane.scatter(across, up, c=history["epoch"], marker=marker, s=16, zorder=3, label=split)
    accuracy.set(xlabel="Epoch", ylabel="Accuracy (%)")
    accuracy.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    plane.set(xlabel="Rate, a bound on I(Z;X) (bits)" if has_rate else "Epoch", ylabel="J(Z;Y) (bits)")
    figure.colorbar(points, ax=plane, label="Epoch", ticks=MaxNLocator(integer=True, min_n_ticks=1))
    for axes in (accuracy, plane):
        axes.legend(frameon=False)
    save_figure(figure, path)
