"""Draws docs/images/mnist_c.png from the bundled digits: `python docs/make_gallery.py`."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from vdb_tf import data
from vdb_tf.corruptions import BENCHMARKS, corrupt


def main() -> None:
    digits = data.load("mnist_sample").test.images[[2, 5, 7]]
    panels = {"clean": digits}
    panels |= {name: corrupt(digits, "mnist_c", name) for name in BENCHMARKS["mnist_c"].corruptions}

    figure = Figure(figsize=(8, 4), layout="constrained")
    figure.suptitle("MNIST-C, regenerated from the bundled sample (not the published images)", fontsize=11)
    for axes, (name, images) in zip(figure.subplots(4, 4).flat, panels.items(), strict=True):
        axes.imshow(np.concatenate(images, axis=1), cmap="gray", vmin=0, vmax=255, interpolation="nearest")
        axes.set_title(name, fontsize=10, pad=3)
        axes.set_axis_off()
    figure.savefig(Path(__file__).parent / "images" / "mnist_c.png", dpi=130)


if __name__ == "__main__":
    main()
