"""Figures 2, 3 and 4 of the paper, from plain numbers."""

from collections.abc import Mapping
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.collections import EllipseCollection
from matplotlib.colors import LinearSegmentedColormap, LogNorm, to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, NullFormatter

from vdb_tf.reporting.figures import new_figure
from vdb_tf.reporting.tables import NOT_RUN

COLOURS = {1: "#0072b2", 3: "#e69f00", 6: "#009e73", 12: "#cc3311"}  # By M

_LABELS = {
    "beta": "β",
    "accuracy": "Accuracy (%)",
    "rate_bits": "Rate, a bound on I(Z;X) (bits)",
    "j_at_m_bits": "J(Z;Y) at the training M (bits)",
    "izy_bits": "VIB bound on I(Z;Y) (bits)",
}
PANELS = {
    "a": ("beta", "accuracy"),
    "b": ("rate_bits", "j_at_m_bits"),
    "c": ("rate_bits", "izy_bits"),
    "d": ("beta", "rate_bits"),
}
_SPLITS: dict[str, dict[str, Any]] = {
    "test": {"linestyle": "-", "marker": "o"},
    "train": {"linestyle": "--", "marker": "^", "markerfacecolor": "white"},
}
_ENDS: dict[str, dict[str, Any]] = {
    "first epoch": {"marker": "o", "markerfacecolor": "white", "markersize": 5},
    "last epoch": {"marker": "*", "markeredgecolor": "black", "markeredgewidth": 0.5, "markersize": 10},
}
SCORES = [f"{split}_{name}" for split in _SPLITS for name in _LABELS if name != "beta"]  # What Figure 2 needs of a run
HISTORY = ["epoch", *(f"{split}_{name}" for split in _SPLITS for name in PANELS["b"])]  # And Figure 3

Posteriors = Mapping[str, list]  # `mean` and `stddev`, [N, 2], and `label`, [N]


def effect_of_beta(scores: pd.DataFrame, caption: str, panels: str = "abcd") -> Figure:
    """Figure 2. `scores` has a row for each run: its `num_samples`, its `beta`, and its metrics."""
    side = 2 if len(panels) > 1 else 1
    figure = _captioned(new_figure(2 + 4 * side, 0.8 + 3.3 * side), f"Figure 2. {caption}")
    scores = scores.assign(
        **{f"{s}_accuracy": 100 * scores[f"{s}_accuracy"] for s in _SPLITS},
        train_beta=scores["beta"],
        test_beta=scores["beta"],
    )
    for axes, panel in zip(figure.subplots(side, side, squeeze=False).flat, panels, strict=True):
        across, up = PANELS[panel]
        for samples, runs in scores.groupby("num_samples"):
            for split, style in _SPLITS.items():
                x, y = (runs.groupby("beta")[f"{split}_{name}"] for name in (across, up))
                spread = y.std().fillna(0) if y.size().max() > 1 else None
                axes.errorbar(x.mean(), y.mean(), spread, color=COLOURS[samples], linewidth=1.2, markersize=4, **style)
        axes.set(
            xlabel=_LABELS[across], ylabel=_LABELS[up], xscale="log", yscale="log" if up == "rate_bits" else "linear"
        )
        axes.set_title(f"({panel})", loc="left")
        _label_ticks(axes.xaxis, across)
        _label_ticks(axes.yaxis, up)
    splits = [Line2D([], [], color="0.3", label=split, **style) for split, style in _SPLITS.items()]
    figure.legend(handles=[*_m_handles(scores), *splits], loc="outside lower center", ncols=6, frameon=False)
    return figure


def training_paths(histories: pd.DataFrame, betas: tuple[float, ...], caption: str) -> Figure:
    """Figure 3. `histories` has a row for each epoch of each run, with the run's `num_samples` and `beta`."""
    figure = _captioned(new_figure(2.9 * len(betas) + 0.6, 6.4), f"Figure 3. {caption}")
    epochs = LogNorm(1, max(2, histories["epoch"].max()))  # Most of the way is gone in the first epochs.
    means = histories.groupby(["beta", "num_samples", "epoch"], as_index=False).mean()
    for row, split in zip(figure.subplots(2, len(betas)), ("train", "test"), strict=True):
        for axes, beta in zip(row, betas, strict=True):
            axes.set(title=f"{_beta(beta)}, {split}", xscale="log")  # A linear axis piles up the late epochs.
            for samples, path in means[means["beta"] == beta].groupby("num_samples"):
                _draw_path(axes, path.dropna(), split, COLOURS[samples], epochs)
            _label_ticks(axes.xaxis, "rate_bits")
            _mark_if_empty(axes)
    figure.supxlabel(_LABELS["rate_bits"], fontsize="medium")
    figure.supylabel(_LABELS["j_at_m_bits"], fontsize="medium")
    shades = ScalarMappable(epochs, _dark_to_light("0.5"))
    ticks = LogLocator(subs=(1, 2, 5))
    figure.colorbar(shades, ax=figure.axes, label="Epoch", aspect=40, pad=0.01, ticks=ticks, format="{x:g}")
    ends = [Line2D([], [], color="0.3", linestyle="", label=label, **style) for label, style in _ENDS.items()]
    figure.legend(handles=ends, loc="outside lower left", ncols=2, frameon=False)
    figure.legend(handles=_m_handles(histories), loc="outside lower right", ncols=4, frameon=False)
    return figure


def latent_spaces(rows: Mapping[float, Mapping[str, Posteriors | None]], caption: str) -> Figure:
    """Figure 4: for each β, and each schedule by its title, the ellipses that hold 95% of each posterior."""
    columns = len(next(iter(rows.values())))
    figure = _captioned(new_figure(3.1 * columns + 0.8, 3.1 * len(rows) + 0.6), f"Figure 4. {caption}")
    classes, radius = matplotlib.colormaps["tab10"], np.sqrt(-2 * np.log(0.05))
    for row, (beta, panels) in zip(figure.subplots(len(rows), columns, squeeze=False), rows.items(), strict=True):
        reach = max(
            (np.quantile(np.abs(p["mean"]) + radius * np.array(p["stddev"]), 0.9995) for p in panels.values() if p),
            default=1,
        )
        for axes, (title, posteriors) in zip(row, panels.items(), strict=True):
            if posteriors:
                widths, heights = 2 * radius * np.transpose(posteriors["stddev"])
                style = {
                    "facecolors": "none",
                    "edgecolors": classes(posteriors["label"]),
                    "linewidths": 0.4,
                    "alpha": 0.5,
                }
                place = {"offsets": posteriors["mean"], "offset_transform": axes.transData, "units": "xy"}
                axes.add_collection(EllipseCollection(widths, heights, 0, rasterized=True, **place, **style))
            axes.set(title=f"{_beta(beta)}, {title}", xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
            _mark_if_empty(axes)
    digits = [Patch(color=classes(digit), label=str(digit)) for digit in range(10)]
    figure.legend(handles=digits, loc="outside right center", title="Digit", frameon=False)
    return figure


def _draw_path(axes: Axes, path: pd.DataFrame, split: str, colour: str, epochs: LogNorm) -> None:
    """A dot for each epoch, a marker at each end, and an arrow along the first step."""
    points = path[[f"{split}_rate_bits", f"{split}_j_at_m_bits"]].to_numpy()
    axes.plot(*points.T, color=colour, linewidth=0.5)
    axes.scatter(points[:, 0], points[:, 1], c=path["epoch"], cmap=_dark_to_light(colour), norm=epochs, s=9, zorder=3)
    for point, style in zip(points[[0, -1]], _ENDS.values(), strict=True):
        axes.plot(*point, color=colour, zorder=4, **style)
    if len(points) > 1:
        arrow = {"arrowstyle": "-|>", "color": colour, "linewidth": 0.8, "shrinkA": 3, "shrinkB": 3}
        axes.annotate("", points[1], points[0], arrowprops=arrow)


def _captioned(figure: Figure, caption: str) -> Figure:
    figure.suptitle(caption, fontsize="medium", parse_math=False, wrap=True)
    return figure


def _label_ticks(axis: Axis, quantity: str) -> None:
    """Only major ticks get labels, and those of a rate are plain numbers."""
    axis.set_minor_formatter(NullFormatter())
    if quantity == "rate_bits":
        low, high = axis.get_view_interval()
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 500 * low else (1,)))
        axis.set_major_formatter("{x:g}")


def _beta(beta: float) -> str:
    return f"β = $10^{{{np.log10(beta):.0f}}}$"


def _m_handles(runs: pd.DataFrame) -> list[Line2D]:
    return [Line2D([], [], color=COLOURS[m], label=f"M = {m}") for m in sorted(set(runs["num_samples"]))]


def _dark_to_light(colour: str) -> LinearSegmentedColormap:
    rgb = np.array(to_rgb(colour))
    return LinearSegmentedColormap.from_list("", [0.4 * rgb, rgb, 0.55 + 0.45 * rgb])


def _mark_if_empty(axes: Axes) -> None:
    if not axes.has_data():
        axes.text(0.5, 0.5, NOT_RUN, transform=axes.transAxes, ha="center", color="0.5")
        axes.set(xscale="linear", xticks=[], yticks=[])
