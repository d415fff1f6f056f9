"""What is measured and drawn for a finished model of either kind, in its run folder and by `evaluate`."""

from pathlib import Path
from typing import Any

import numpy as np

from vdb_tf.evaluation.bounds import Bounds, BoundScorer
from vdb_tf.evaluation.pruning import Pruning
from vdb_tf.evaluation.scorer import Scorer
from vdb_tf.model import Autoencoder, DeficiencyBottleneck
from vdb_tf.model.noise import Use
from vdb_tf.reporting.latent_figures import draw_images, draw_pruning

IMAGES_SHOWN = 16

Model = DeficiencyBottleneck | Autoencoder


def scorer_for(model: Model, **options: Any) -> Scorer | BoundScorer:
    return BoundScorer(model, **options) if isinstance(model, Autoencoder) else Scorer(model, **options)


def description_length(model: Model, bounds: Bounds, examples: int) -> dict[str, float]:
    """The account for one example, then the total for all of them with the weights sent first, as they are stored."""
    weights = 8 * sum(np.asarray(weight).nbytes for weight in model.weights if weight is not model.step)
    data = examples * bounds.negative_elbo_bits
    return bounds.account() | {"data_bits": data, "weights_bits": weights, "total_bits": data + weights}


def draw_figures(model: Model, usage: Pruning, images: np.ndarray, folder: Path) -> None:
    """Writes `pruning.png` and, for an autoencoder, `images.png`."""
    draw_pruning(usage.rate_bits, usage.active, folder / "pruning.png")
    if isinstance(model, Autoencoder):
        shown = np.asarray(images[:IMAGES_SHOWN])
        samples = model.decode(model.epsilon(Use.PREDICTING, len(shown), 1)[:, 0])
        rows = {"Test images": shown, "Reconstructions": model(shown).numpy(), "Samples": samples.numpy()}
        draw_images(rows, folder / "images.png")
