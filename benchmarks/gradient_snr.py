"""The signal-to-noise ratio of the encoder's gradient against M, at the weights of a run of train_autoencoder.

python benchmarks/gradient_snr.py RUN [FIGURE]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import vdb_tf
from vdb_tf.data.run_data import data_of
from vdb_tf.evaluation.gradient_noise import gradient_snr
from vdb_tf.reporting.figures import new_figure, save_figure

IMAGES, DRAWS, NUM_SAMPLES = 20, 64, (1, 4, 16, 64, 256)
PANELS = {"snr": "Signal-to-noise ratio", "signal": "Signal, ‖E g‖", "noise": "Noise, √(tr Var g)"}
TICKS = {"snr": (0.5, 1, 2, 5, 10), "signal": (5, 10, 20, 50), "noise": (5, 10, 20, 50)}


def draw(table: pd.DataFrame, path: Path) -> None:
    figure = new_figure(10, 3.2)
    for axes, (column, label) in zip(figure.subplots(1, 3), PANELS.items(), strict=True):
        for (name, rows), marker in zip(table.groupby("objective"), "so^", strict=True):
            axes.loglog(rows["num_samples"], rows[column], marker=marker, label=name)
        axes.set(xlabel="M", ylabel=label)
        axes.set_xticks(NUM_SAMPLES, map(str, NUM_SAMPLES))
        axes.set_yticks(ticks := TICKS[column], map(str, ticks))
        axes.minorticks_off()
    figure.axes[0].legend(frameon=False)
    save_figure(figure, path)


def main(folder: str, figure: str | None = None) -> None:
    run = vdb_tf.Run.trained(folder)
    train = data_of(run).train
    images = np.asarray(train.images[train.canonical_order[:IMAGES]])
    table = gradient_snr(vdb_tf.load_model(run.model_path), images, NUM_SAMPLES, DRAWS)
    print(table.to_string(index=False, float_format="{:.3f}".format))
    if figure:
        draw(table, Path(figure))


if __name__ == "__main__":
    main(*sys.argv[1:])
