"""Whether a model knows when it may be wrong."""

from pathlib import Path
from typing import Any

from matplotlib.ticker import PercentFormatter

from vdb_tf.reporting.figures import new_figure, save_figure


def draw_reliability(curve: dict[str, Any], path: Path) -> None:
    figure = new_figure(4.5, 4.2)
    axes = figure.subplots()
    low = max(0, min(*curve["stated"], *curve["observed"]) - 0.05)
    axes.plot([low, 1], [low, 1], color="0.6", linestyle="--", label="Calibrated")
    axes.plot(curve["stated"], curve["observed"], marker="o", clip_on=False, label="On the test split")
    axes.set(xlabel=curve["stated_name"], ylabel=curve["observed_name"], xlim=(low, 1), ylim=(low, 1))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    axes.legend(frameon=False, loc="lower right")
    save_figure(figure, path)


def draw_error_by_share(curve: dict[str, Any], path: Path) -> None:
    figure = new_figure(5.5, 3.8)
    axes = figure.subplots()
    axes.axhline(curve["error"][-1], color="0.6", linestyle="--", label="Answering at random")
    axes.plot(curve["share"], curve["error"], clip_on=False, label="Answering the surest first")
    axes.set(xlabel="Share of test examples answered", ylabel=curve["error_name"], xlim=(0, 1), ylim=(0, None))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(frameon=False, loc="outside upper center", ncols=2)
    save_figure(figure, path)
