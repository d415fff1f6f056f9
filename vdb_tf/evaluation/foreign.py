"""How well the rate and the predictive entropy tell foreign inputs from a model's own."""

from pathlib import Path
from typing import Any

import numpy as np
import scipy.stats

from vdb_tf import data
from vdb_tf.evaluation.scorer import Scorer
from vdb_tf.evaluation.scores import Outcomes


def auroc(own: np.ndarray, foreign: np.ndarray) -> float:
    """The chance that a foreign input has a higher value than one of the model's own. A tie counts as half."""
    foreign_ranks = scipy.stats.rankdata(np.concatenate([own, foreign], dtype=np.float64))[len(own) :]
    return float((foreign_ranks.mean() - (len(foreign) + 1) / 2) / len(own))


def detection(
    scorer: Scorer, own: Outcomes, source: str, input_shape: tuple[int, ...], data_dir: str | Path | None = None
) -> dict[str, Any]:
    """Compares the outcomes on a model's own test split with those on `source`. A deterministic one has no rate."""
    images = data.read_inputs(source, input_shape, data_dir).images
    foreign = scorer.outcomes(images, np.zeros(len(images), np.int64))  # Neither signal depends on the label.
    figures: dict[str, Any] = {"ood_dataset": source, "ood_examples": len(images)}
    for signal, exists in (("rate", scorer.model.stochastic), ("entropy", True)):
        ours, theirs = (getattr(outcomes, f"{signal}_bits") for outcomes in (own, foreign))
        figures[f"ood_{signal}_bits"] = float(theirs.mean(dtype=np.float64)) if exists else None
        figures[f"ood_{signal}_auroc"] = auroc(ours, theirs) if exists else None
    return figures
