"""Bishop's inverse problem, where y has up to three values for one x. Prints log-losses, and draws p(y|x).

    python benchmarks/inverse_problem.py docs/images/regression.png

Each model is a `BottleneckRegressor` with its defaults, on two layers of 64 ReLUs.
"""

import sys
from pathlib import Path

import keras
import numpy as np

import vdb_tf
from vdb_tf.reporting.figures import new_figure, save_figure

MODELS = {"Gaussian head": "deterministic", "VIB": "vib", "VDB": "vdb"}
SEEDS, EXAMPLES, BATCH, EPOCHS = 3, 4000, 100, 100
NOISE = 0.1  # Half the width of the uniform noise on x


def curve(y: np.ndarray) -> np.ndarray:
    return y + 0.3 * np.sin(2 * np.pi * y)


def examples(seed: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(seed)
    y = random.uniform(size=(EXAMPLES, 1))
    return curve(y) + random.uniform(-NOISE, NOISE, y.shape), y


def true_log_loss_bits(x: np.ndarray) -> float:
    """Given x, y is uniform over the values whose curve is within the noise of it."""
    return float(np.log2((np.abs(x - curve(np.linspace(0, 1, 5000))) <= NOISE).mean(axis=1)).mean())


def trained(objective: str, seed: int) -> vdb_tf.BottleneckRegressor:
    keras.utils.set_random_seed(seed)
    backbone = keras.Sequential([keras.layers.Dense(64, "relu") for _ in range(2)])
    model = vdb_tf.BottleneckRegressor(backbone, objective=objective, seed=seed)
    rate = keras.optimizers.schedules.CosineDecay(3e-3, EPOCHS * EXAMPLES // BATCH)
    model.compile(keras.optimizers.Adam(rate), steps_per_execution=40)
    model.fit(*examples(seed), BATCH, epochs=EPOCHS, verbose=0)
    return model


def main(path: str) -> None:
    test_x, test_y = examples(1000)
    print(f"The truth: {true_log_loss_bits(test_x):.2f} bits")
    figure, xs, ys = new_figure(11, 3.8), np.linspace(-0.1, 1.1, 150), np.linspace(-0.1, 1.1, 150)
    panels = figure.subplots(1, len(MODELS), sharey=True)
    for axes, (name, objective) in zip(panels, MODELS.items(), strict=True):
        models = [trained(objective, seed) for seed in range(SEEDS)]
        losses = [vdb_tf.score(model, test_x, test_y).log_loss_bits for model in models]
        print(f"{name}: {np.mean(losses):.2f} ± {np.std(losses, ddof=1):.2f} bits", flush=True)
        density = models[0].predictive(xs[:, None]).prob(np.float32(ys)[:, None, None])
        image = axes.pcolormesh(xs, ys, density, cmap="Blues", vmin=0, vmax=6)
        axes.scatter(test_x[:500], test_y[:500], s=2, color="C1", linewidths=0)
        axes.set(title=f"{name}: {losses[0]:.2f} bits".replace("-", "−"), xlabel="x")
    panels[0].set_ylabel("y")
    figure.colorbar(image, label="p(y|x)", extend="max")
    save_figure(figure, Path(path))


if __name__ == "__main__":
    main(*sys.argv[1:])
