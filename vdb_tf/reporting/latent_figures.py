"""`pruning.png`, the rate of each dimension of z, and `images.png`, what an autoencoder makes of z."""

from pathlib import Path

import numpy as np
from matplotlib.ticker import MaxNLocator

from vdb_tf.reporting.figures import new_figure, save_figure

_LEAST_BITS = 1e-5  # Where the logarithmic axis starts, at the lowest


def draw_pruning(rate_bits: np.ndarray, active: np.ndarray, path: Path) -> None:
    """Both arrays are [K]."""
    order = np.argsort(-rate_bits)
    rates, active, ranks = np.maximum(rate_bits[order], _LEAST_BITS), active[order], np.arange(1, len(order) + 1)
    figure = new_figure(7, 3.2)
    axes = figure.subplots()
    for name, chosen, style in (("active", active, "C0o"), ("inactive", ~active, "C1x")):
        axes.plot(ranks[chosen], rates[chosen], style, markersize=4, label=f"{chosen.sum()} {name}")
    axes.set(xlabel="Dimension of z, by falling rate", ylabel="Rate (bits)", yscale="log")
    axes.set_ylim(min(rates[-1] / 2, 1e-3), max(2 * rates[0], 1))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.legend(frameon=False, loc="lower left")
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
