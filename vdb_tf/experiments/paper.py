"""The paper's experiments as data: the runs behind each table and figure, and the values that it prints."""

import dataclasses
from typing import Any

from vdb_tf.experiments.jobs import grid

Cell = dict[str, Any]  # The settings of a run, but for its data set, epochs, precision and seed

SAMPLES = (1, 3, 6, 12)
DECADES = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9)
FIGURE_3_BETAS = DECADES[::2]  # The caption leaves these open.
FIGURE_4_BETAS = (1e-1, 1e-3, 1e-4)
FIGURE_4_STEPS = (5, 10)  # The text also names 20.
ROBUSTNESS_BETAS = (1e-3, 1e-4, 1e-5)

BASELINE = "oneshot/M1"
STRATEGIES: dict[str, Cell] = {
    BASELINE: {"num_samples": 1},
    "seq/k:10/M1": {"num_samples": 1, "schedule": "sequential"},
    "oneshot/M6": {"num_samples": 6},
    "seq/k:10/M6": {"num_samples": 6, "schedule": "sequential"},
    "VIB loss/M6 (control)": {"num_samples": 6, "objective": "vib"},
    "deterministic (control)": {"objective": "deterministic"},
}

# Test accuracy in percent, by (β, K), for each of SAMPLES.
TABLE_1 = {
    (1e-5, 256): (98.69, 98.73, 98.85, 98.78),
    (1e-5, 2): (95.75, 96.78, 96.96, 96.87),
    (1e-3, 256): (98.72, 98.79, 98.75, 98.82),
    (1e-3, 2): (96.32, 97.26, 97.90, 97.02),
}
# By β, for each of the first four STRATEGIES: the clean error in percent, its spread, mCE, and relative mCE.
TABLE_2 = {
    1e-3: [(1.53, 0.10, 100, 100), (1.42, 0.13, 93.88, 93.56), (1.38, 0.04, 86.84, 84.46), (1.39, 0.04, 85.95, 83.39)],
    1e-4: [(1.46, 0.11, 100, 100), (1.39, 0.08, 89.64, 87.80), (1.30, 0.08, 91.13, 90.95), (1.32, 0.07, 88.25, 86.85)],
    1e-5: [(1.63, 0.44, 100, 100), (1.32, 0.11, 84.64, 85.98), (1.29, 0.02, 84.51, 87.84), (1.30, 0.10, 84.85, 88.28)],
}
TABLE_3 = {
    1e-3: [
        (19.23, 1.74, 100, 100),
        (19.75, 0.51, 98.85, 98.43),
        (20.08, 1.04, 96.91, 95.95),
        (18.20, 1.48, 97.46, 97.82),
    ],
    1e-4: [
        (20.69, 1.79, 100, 100),
        (20.41, 1.39, 99.50, 99.55),
        (19.55, 0.44, 100.51, 101.14),
        (20.88, 0.39, 98.48, 98.12),
    ],
    1e-5: [
        (20.42, 1.05, 100, 100),
        (18.78, 0.52, 97.22, 97.76),
        (19.10, 1.02, 97.58, 98.07),
        (19.48, 1.12, 97.68, 98.01),
    ],
}


@dataclasses.dataclass(frozen=True)
class Experiment:
    cells: list[Cell]
    repetitions: int
    dataset: str = "mnist"
    needs_corruptions: bool = False


def robustness_cell(beta: float, strategy: str) -> Cell:
    return {"beta": beta, "recipe": "plain"} | STRATEGIES[strategy]


def figure_4_cell(beta: float, encoder_steps: int | None) -> Cell:
    """With `encoder_steps` of None, the oneshot run."""
    schedule = {"schedule": "sequential", "encoder_steps": encoder_steps} if encoder_steps else {}
    return {"beta": beta, "latent_dim": 2, "num_samples": 1, **schedule}


def experiments(figure_4_steps: tuple[int, ...] = FIGURE_4_STEPS) -> dict[str, Experiment]:
    robustness = [robustness_cell(beta, strategy) for beta in ROBUSTNESS_BETAS for strategy in STRATEGIES]
    return {
        "table1": Experiment(grid({"beta": (1e-5, 1e-3), "latent_dim": (256, 2), "num_samples": SAMPLES}), 1),
        "table2": Experiment(robustness, 4, needs_corruptions=True),
        "table3": Experiment(robustness, 4, "cifar10", needs_corruptions=True),
        "figure2": Experiment(grid({"beta": DECADES, "num_samples": SAMPLES}), 5),
        "figure3": Experiment(grid({"beta": FIGURE_3_BETAS, "num_samples": SAMPLES}), 20),
        "figure4": Experiment([figure_4_cell(b, k) for b in FIGURE_4_BETAS for k in (None, *figure_4_steps)], 1),
    }


@dataclasses.dataclass(frozen=True)
class Scale:
    """By the paper's data set: the epochs, and what stands in for it. A data set without epochs is left out."""

    epochs: dict[str, int]
    repeats: bool = False
    stand_ins: dict[str, str] = dataclasses.field(default_factory=dict)
    corruptions: str = "official"


SCALES = {
    "paper": Scale({"mnist": 200, "cifar10": 50}, repeats=True),
    "short": Scale({"mnist": 20, "cifar10": 5}),
    "smoke": Scale({"mnist": 2}, stand_ins={"mnist": "mnist_sample"}, corruptions="regenerated"),
}
