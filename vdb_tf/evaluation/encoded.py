"""Examples that have been through the encoder, so that one pass of the backbone serves every score.

The scorers, `bracket` and `pruning` take them wherever they take the examples themselves.
"""

from typing import Any

import numpy as np
from tensorflow_probability import distributions as tfd

from vdb_tf.evaluation.batching import compiled, over_batches
from vdb_tf.model import Terms
from vdb_tf.model.bottleneck import Bottleneck

MOST_BYTES = 2**28


def encoded(model: Bottleneck, examples: Any, batch_size: int = 250) -> Any:
    """An array whose fields are the posterior's `as_arrays`; or the examples themselves, if that is too large."""
    kind = model.encoder.layer.posterior
    if 8 * len(examples) * kind.size > MOST_BYTES:
        return examples
    of_batch = compiled(lambda x: kind.as_arrays(model.encode(x)))
    fields = over_batches(lambda x, rows: of_batch(x), examples, batch_size)
    return np.rec.fromarrays(list(fields.values()), [(name, "f4", each.shape[1:]) for name, each in fields.items()])


def posterior_of(model: Bottleneck, x: Any) -> tfd.Distribution:
    """`model.encode` for a batch from `over_batches`, of examples or of encoded ones."""
    return model.encoder.layer.posterior.from_arrays(x) if isinstance(x, dict) else model.encode(x)


def predict_terms(model: Bottleneck, x: Any, eval_samples: int | None = None) -> Terms:
    """A classifier's or a regressor's `predict_terms` for the same."""
    if not isinstance(x, dict):
        return model.predict_terms(x, eval_samples)
    noise = model.encoder.layer.fixed_noise(eval_samples or model.eval_samples)
    return model.terms_of(posterior_of(model, x), None, noise)
