"""A trained model's answers. `predict`, `send`, `receive` and the export all call this code, so they agree."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import keras
import numpy as np
import pandas as pd
import tensorflow as tf

from vdb_tf import data, tasks
from vdb_tf.data import Column, Reading
from vdb_tf.data.inputs import Inputs
from vdb_tf.errors import InputError
from vdb_tf.evaluation import conformal
from vdb_tf.evaluation.scorer import rate_bits
from vdb_tf.model import load_model
from vdb_tf.model.bottleneck import Bottleneck
from vdb_tf.model.inputs import DIM
from vdb_tf.model.saving import copy_of, is_float32
from vdb_tf.model.table_encoding import columns_of
from vdb_tf.runs.folder import Run
from vdb_tf.tasks.doubt import misfits_of

type Trained = str | Path | Bottleneck  # A run folder, or a model
type Source = str | Path | np.ndarray | pd.DataFrame

FILES_AT_ONCE = 250


def sources_in(inputs: Source | Sequence[Source]) -> list[Source]:
    if isinstance(inputs, str | Path) or hasattr(inputs, "shape"):
        return [inputs]
    if not (sources := list(inputs)):
        raise InputError("inputs: expected at least one file or folder, received none")
    return sources


@dataclasses.dataclass(frozen=True)
class Predictor:
    """`model` is in float32, and `original` is the one that it was copied from, or the same.

    With a `threshold`, the answers include the sets or intervals that it gives.
    """

    model: Bottleneck
    original: Bottleneck
    task: tasks.Task
    class_names: tuple[str, ...]
    input_shape: tuple[int, ...]
    reading: Reading
    threshold: float | None = None

    @classmethod
    def of(
        cls,
        trained: Trained,
        class_names: Sequence[str] | None = None,
        coverage: float | None = None,
        data_dir: str | Path | None = None,
    ) -> Predictor:
        """By default, a run's classes have its data's names, and a bare model's are numbered."""
        if coverage is not None and not isinstance(trained, str | Path):
            raise InputError("coverage: expected a run folder, whose test split calibrates it; received a bare model")
        if isinstance(trained, str | Path):
            run = Run.trained(trained)
            model, reading = load_model(run.model_path, compile=False), Reading.of(run.config["data"])
            class_names = run.config["data"]["class_names"] if class_names is None else class_names
        elif isinstance(trained, Bottleneck) and trained.built:
            model, reading = trained, Reading()
        else:
            raise InputError(
                f"expected a run folder or a trained DeficiencyBottleneck or BottleneckRegressor, received {trained!r}"
            )
        task = tasks.task_of(model)
        names, shape = task.class_names(model, class_names), _input_shape(model)
        limit = None if coverage is None else conformal.threshold(misfits_of(run, task, model, data_dir), coverage)
        return cls(model if is_float32(model) else copy_of(model, "float32"), model, task, names, shape, reading, limit)

    @functools.cached_property
    def columns(self) -> tuple[Column, ...]:
        """Those of the table that it was trained on, if it was."""
        return columns_of(self.model)

    @property
    def takes_images(self) -> bool:
        return len(self.input_shape) == 3

    @functools.cached_property
    def spec(self) -> tf.TensorSpec:
        """Pixels are whole numbers, so that a server refuses images from 0 to 1 rather than see them as black."""
        if (trained_on := self.model.contract.pixel_range) and (trained_on[1] < DIM or trained_on[0] <= -DIM):
            raise InputError(
                "expected a model that takes pixels from 0 to 255, as image files have; received one trained on "
                f"{trained_on[0]:.3g} to {trained_on[1]:.3g}. Scale them in its backbone, with Rescaling(1 / 255)"
            )
        dtype, name = (tf.uint8, "images") if self.takes_images else (tf.float32, "features")
        return tf.TensorSpec((None, *self.input_shape), dtype, name)

    def read(self, sources: Sequence[Source], data_dir: str | Path | None = None) -> Iterator[Inputs]:
        """The examples of each source in turn. Single images come joined, so that they don't take a batch each."""

        def group(numbered: tuple[int, Inputs]) -> tuple[bool, int]:
            number, part = numbered
            is_one_image = part.images.shape == (1, *self.input_shape) and part.images.dtype == np.uint8
            return is_one_image, number // FILES_AT_ONCE if is_one_image else number

        for _, numbered in itertools.groupby(enumerate(self._read(each, data_dir) for each in sources), group):
            parts = [part for _, part in numbered]
            if len(parts) == 1:
                yield parts[0]
            else:
                yield Inputs([part.names[0] for part in parts], np.concatenate([part.images for part in parts]))

    def _read(self, source: Source, data_dir: str | Path | None) -> Inputs:
        if isinstance(source, str | Path) or (self.columns and isinstance(source, pd.DataFrame)):
            shape = tuple(self.spec.shape[1:])
            return data.read_inputs(source, shape, data_dir, reading=self.reading, columns=self.columns)
        if self.columns:
            raise InputError("inputs: expected a table or a DataFrame, whose columns have names; received an array")
        examples = np.asarray(source)
        if examples.dtype.kind not in "biuf" or examples.ndim < 2:
            raise InputError(
                f"inputs: expected files, folders, or an array of numbers of shape {(None, *self.input_shape)}; "
                f"received {examples.dtype} of shape {examples.shape}"
            )
        return Inputs([f"inputs[{row}]" for row in range(len(examples))], examples)

    def table(self, inputs: Inputs, answers: dict[str, np.ndarray]) -> pd.DataFrame:
        """`predict`'s rows for these answers."""
        places = {"file": inputs.names} | ({} if inputs.rows is None else {"row": inputs.rows})
        rate = {"rate_bits": answers.get("rate_bits", np.nan)}
        return pd.DataFrame(places | self.task.columns(answers, self.class_names) | rate)

    def answer(self, x: tf.Tensor) -> dict[str, tf.Tensor]:
        """A row for each input, which depends on that input alone. A deterministic model has no rate."""
        terms = self.model.predict_terms(x)
        answers = self.task.answers(self.model, terms.decoded, self.class_names)
        if self.threshold is not None:
            answers |= self.task.covering(answers, self.threshold)
        return answers | {"rate_bits": rate_bits(terms)} if self.model.stochastic else answers

    def answer_to(self, z: tf.Tensor) -> dict[str, tf.Tensor]:
        """The answers from one sample of z for each input, [N, K]."""
        return self.task.answers(self.model, self.model.head(z[:, None]), self.class_names)

    def encode(self, x: tf.Tensor) -> dict[str, tf.Tensor]:
        """The mean and the standard deviation of e(z|x), each [N, K]."""
        posterior = self.model.encode(x)
        return {"mean": posterior.mean(), "stddev": posterior.stddev()}


def _input_shape(model: Bottleneck) -> tuple[int, ...]:
    """A backbone that declares (height, width) takes grey images, since Keras drops a last axis of one."""
    built_for = model.get_build_config()["input_shape"]
    if isinstance(built_for, dict) or any(map(keras.tree.is_nested, built_for)):
        raise InputError(f"expected a model with one input, received one with {len(built_for)}")
    shape = (*built_for[1:], 1) if len(built_for) == 3 else tuple(built_for[1:])
    if None in shape or not (len(shape) == 1 or shape[2:] in ((1,), (3,))):
        raise InputError(f"expected a model of (height, width, 1 or 3) images or of vectors, received {shape}")
    return shape
