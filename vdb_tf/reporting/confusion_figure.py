"""`confusion.png`: where each class's examples went."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vdb_tf.reporting.figures import new_figure, save_figure

MOST_COUNTED, MOST_NAMED = 20, 100  # With more classes, the counts and then the names would not be legible.
LONGEST_NAME = 30


def draw_confusion(confusion: Sequence[Sequence[int]], class_names: Sequence[str], path: Path) -> None:
    counts = np.array(confusion)
    shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    names = [name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…" for name in class_names]
    side = min(3 + 0.3 * len(names), 16) + 0.05 * max(map(len, names))
    figure = new_figure(side + 1, side)
    axes = figure.subplots()
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=100)
    figure.colorbar(image, label="Share of the true class (%)", shrink=0.7)
    axes.set(xlabel="Predicted class", ylabel="True class")
    if len(names) <= MOST_NAMED:
        axes.set_xticks(range(len(names)), names, parse_math=False, rotation=45, rotation_mode="xtick")
        axes.set_yticks(range(len(names)), names, parse_math=False)
    if len(names) <= MOST_COUNTED:
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 50 else "black"
            axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=colour, fontsize=8)
    save_figure(figure, path)
