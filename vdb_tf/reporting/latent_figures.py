"""The rate of each dimension of z, and what an autoencoder makes of z."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from vdb_tf.reporting.figures import new_figure, save_figure

_LEAST_BITS = 1e-5  # Lower rates are drawn here, since the axis is logarithmic.


def plot_pruning(axes: Axes, rate_bits: ArrayLike, active_units: int) -> None:
    """`rate_bits` is [K]. The active dimensions are those of highest rate."""
    rates = np.sort(np.maximum(rate_bits, _LEAST_BITS))[::-1]
    ranks = np.arange(1, len(rates) + 1)
    for name, chosen, style in (("active", ranks <= active_units, "C0o"), ("inactive", ranks > active_units, "C1x")):
        axes.plot(ranks[chosen], rates[chosen], style, markersize=3, label=f"{chosen.sum()} {name}")
    axes.set(xlabel="Dimension of z, by falling rate", ylabel="Rate (bits)", yscale="log")
    axes.set_ylim(min(rates[-1] / 2, 1e-3), max(2 * rates[0], 1))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.legend(frameon=False)


def draw_pruning(rate_bits: ArrayLike, active_units: int, path: Path) -> None:
    figure = new_figure(6, 3.2)
    plot_pruning(figure.subplots(), rate_bits, active_units)
    save_figure(figure, path)


def draw_images(rows: dict[str, np.ndarray], path: Path) -> None:
    """Each titled row holds images [N, height, width, channels], from 0 to 255."""
    figure = new_figure(9, 0.9 * len(rows))
    for axes, (title, images) in zip(figure.subplots(len(rows)), rows.items(), strict=True):
        strip = np.hstack(list(images)) / 255
        shown = strip.clip(0, 1) if strip.shape[-1] == 3 else strip.mean(axis=-1)
        axes.imshow(shown, cmap="gray", vmin=0, vmax=1, interpolation="nearest")
        axes.set_title(title, loc="left", fontsize=9)
        axes.set_axis_off()
    save_figure(figure, path)
