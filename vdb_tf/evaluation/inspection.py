"""What training and `evaluate` measure and draw for a model of either kind."""

from pathlib import Path
from typing import Any

import numpy as np

from vdb_tf.data import Split
from vdb_tf.evaluation.bounds import Bounds, BoundScorer
from vdb_tf.evaluation.pruning import pruning
from vdb_tf.evaluation.scorer import Scorer
from vdb_tf.model import Autoencoder, DeficiencyBottleneck
from vdb_tf.model.noise import Use
from vdb_tf.reporting.latent_figures import draw_images

IMAGES_SHOWN = 16

Model = DeficiencyBottleneck | Autoencoder


def scorer_for(model: Model, **options: Any) -> Scorer | BoundScorer:
    return BoundScorer(model, **options) if isinstance(model, Autoencoder) else Scorer(model, **options)


def latent_account(model: Model, test: Split, **options: Any) -> dict[str, Any]:
    """Code lengths, the units in use and an autoencoder's scores. A deterministic model has none of them."""
    if not model.stochastic:
        return {}
    bounds = BoundScorer(model, **options).score(test.images, test.labels)
    usage = pruning(model, test.images)
    return {
        **(bounds.named("test") if isinstance(model, Autoencoder) else {}),
        **usage.named("test"),
        "rate_bits_by_dimension": usage.rate_bits.tolist(),
        "code_lengths": description_length(model, bounds, len(test)),
    }


def description_length(model: Model, bounds: Bounds, examples: int) -> dict[str, float]:
    """The account for one example, then the total for all of them with the weights sent first, as they are stored."""
    weights = 8 * sum(weight.numpy().nbytes for weight in model.weights if weight is not model.step)
    data = examples * bounds.negative_elbo_bits
    return bounds.account() | {"data_bits": data, "weights_bits": weights, "total_bits": data + weights}


def draw_reconstructions(model: Autoencoder, images: np.ndarray, path: Path) -> None:
    """The first few images, their reconstructions, and the decoder's mean at as many samples of r(z)."""
    shown = np.asarray(model.checked(images)[:IMAGES_SHOWN])
    samples = model.decode(model.epsilon(Use.PREDICTING, len(shown), 1)[:, 0])
    draw_images({"Images": shown, "Reconstructions": model(shown).numpy(), "Samples": samples.numpy()}, path)
