"""A trained model's answers. `predict` and the exported model both call this code, so they can't drift apart."""

import dataclasses
import math
from collections.abc import Sequence
from pathlib import Path

import tensorflow as tf

from vdb_tf.errors import InputError
from vdb_tf.model import DeficiencyBottleneck, load_model
from vdb_tf.model.encoder import rate_of
from vdb_tf.runs.folder import Run
from vdb_tf.runs.settings import AUTOENCODER
from vdb_tf.training import custom

Trained = str | Path | DeficiencyBottleneck  # A run folder, or a model that takes pixels from 0 to 255


@dataclasses.dataclass(frozen=True)
class Classifier:
    model: DeficiencyBottleneck
    class_names: tuple[str, ...]
    input_shape: tuple[int, ...]

    @classmethod
    def of(cls, trained: Trained, class_names: Sequence[str] | None = None) -> "Classifier":
        """By default, a run's classes have its data's names, and a bare model's are numbered."""
        if isinstance(trained, str | Path):
            run = Run.trained(trained)
            if run.settings.network == AUTOENCODER:
                raise InputError(f"{run.path}: expected a classifier's run, received an autoencoder's")
            model, names = load_model(run.model_path, compile=False), run.config["data"]["class_names"]
        elif isinstance(trained, DeficiencyBottleneck) and trained.built:
            model, names = trained, range(trained.num_classes)
        else:
            raise InputError(f"expected a run folder or a trained DeficiencyBottleneck, received {trained!r}")
        names = tuple(map(str, names if class_names is None else class_names))
        if len(names) != model.num_classes:
            raise InputError(f"class_names: expected {model.num_classes}, received {len(names)}")
        shape = tuple(model.get_build_config()["input_shape"][1:])
        if None in shape or not (len(shape) == 1 or shape[2:] in ((1,), (3,))):
            raise InputError(f"expected a model of (height, width, 1 or 3) images or of vectors, received {shape}")
        return cls(_in_float32(model, shape), names, shape)

    @property
    def takes_images(self) -> bool:
        return len(self.input_shape) == 3

    @property
    def spec(self) -> tf.TensorSpec:
        """Pixels are whole numbers, so that a server refuses images from 0 to 1 rather than see them as black."""
        dtype, name = (tf.uint8, "images") if self.takes_images else (tf.float32, "features")
        return tf.TensorSpec((None, *self.input_shape), dtype, name)

    def answer(self, x: tf.Tensor) -> dict[str, tf.Tensor]:
        """A row for each input, which depends on that input alone. A deterministic model has no rate."""
        posterior = self.model.encode(tf.cast(x, tf.float32))
        probabilities = self.model.classify(posterior)
        label = tf.argmax(probabilities, axis=1)
        answers = {
            "probabilities": probabilities,
            "label": label,
            "class_name": tf.gather(self.class_names, label),
            "entropy_bits": tf.abs(tf.reduce_sum(tf.math.xlogy(probabilities, probabilities), axis=1)) / math.log(2),
        }
        return answers | {"rate_bits": rate_of(posterior) / math.log(2)} if self.model.stochastic else answers

    def encode(self, x: tf.Tensor) -> dict[str, tf.Tensor]:
        """The parameters of e(z|x), each [N, K]."""
        posterior = self.model.encode(tf.cast(x, tf.float32))
        return {"mean": posterior.mean(), "stddev": posterior.stddev()}


def _in_float32(model: DeficiencyBottleneck, input_shape: tuple[int, ...]) -> DeficiencyBottleneck:
    if all(layer.compute_dtype == "float32" for layer in model._flatten_layers()):
        return model
    copy = custom.copy_of(model, "float32")
    if not copy.built:
        copy.build((None, *input_shape))
    return copy
