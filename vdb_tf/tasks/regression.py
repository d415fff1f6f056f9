"""Learning real numbers."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from vdb_tf.data import Dataset
from vdb_tf.evaluation.regression import RegressionScorer
from vdb_tf.model import BottleneckRegressor
from vdb_tf.reporting.training_figure import Axis
from vdb_tf.tasks.base import Task


class Regression(Task):
    model, scorer = BottleneckRegressor, RegressionScorer
    curves = Axis("rmse", "Root mean squared error"), Axis("log_loss_bits", "Log-loss (bits)")

    def new_model(self, backbone: keras.Layer, dataset: Dataset, arguments: dict[str, Any]) -> BottleneckRegressor:
        return BottleneckRegressor(backbone, dataset.train.labels[0].size, **arguments)

    def in_words(self, dataset: Dataset) -> str:
        targets = dataset.train.labels
        count = "one target" if targets[0].size == 1 else f"{targets[0].size} targets"
        return f"Regression, with {count} from {targets.min():.4g} to {targets.max():.4g}."

    def answers(self, model: Any, decoded: tf.Tensor, class_names: tuple[str, ...]) -> dict[str, tf.Tensor]:
        return {"mean": model.head.prediction(decoded), "stddev": model.head.stddev(decoded)}

    def columns(self, answers: dict[str, np.ndarray]) -> dict[str, Any]:
        """`mean` and `stddev`, or with several targets `mean_0`, `mean_1` and so on."""
        return {
            name if answers[name].shape[1] == 1 else f"{name}_{number}": column
            for name in ("mean", "stddev")
            for number, column in enumerate(answers[name].T)
        }
