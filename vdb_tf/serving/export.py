"""A version folder for TensorFlow Serving."""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from vdb_tf import files, partials
from vdb_tf.errors import InputError, writing_to
from vdb_tf.evaluation.batching import exact_float32
from vdb_tf.model.bottleneck_layer import without_reports
from vdb_tf.model.saving import check_same_answers
from vdb_tf.serving import by_column, pixels, warmup
from vdb_tf.tasks.predictor import Predictor, Trained

# What a server can't run, and what would make it answer differently each time.
_UNSERVABLE = re.compile(r".*PyFunc.*|Xla.*|Assign.*VariableOp|Random.*|TruncatedNormal")


def export_model(
    trained: Trained,
    export_dir: str | Path,
    *,
    class_names: Sequence[str] | None = None,
    coverage: float | None = None,
    data_dir: str | Path | None = None,
) -> Path:
    """Writes a run's model, or a bare one, as the next version in `export_dir`, and returns that version's folder.

    The SavedModel takes `images`, uint8 [N, height, width, channels]; `features`, float32 [N, features]; or an input of
    shape [N] for each column of a table. It is loaded again before it appears, and must give the model's own answers.

    Args:
        trained: A run folder, a `DeficiencyBottleneck` or a `BottleneckRegressor`.
        export_dir: The folder that holds the versions: 1, 2 and so on.
        class_names: By default a run's own, and for a bare model the classes' numbers.
        coverage: For a run, such as 0.9: it also serves sets of classes, or intervals, that hold the truth that often.
        data_dir: Where the run's data is, if `coverage` has to read it.
    """
    export_dir = Path(export_dir).expanduser()
    if (export_dir / "saved_model.pb").exists():
        raise InputError(f"export_dir: expected the folder that holds the versions, received a version: {export_dir}")
    predictor = Predictor.of(trained, class_names, coverage, data_dir)
    signatures = _signatures(predictor)
    # Saving a Keras model saves each variable twice, and the server's loader restores the wrong one of the two.
    module = tf.Module()
    module.weights = list(signatures["serving_default"].variables)
    with partials.partial_folder(export_dir) as partial:  # The server ignores a name that isn't a number.
        with writing_to(export_dir):
            tf.saved_model.save(module, str(partial), signatures)
            (partial / "assets.extra").mkdir()
            if predictor.class_names:
                files.write_json(partial / "assets.extra" / "class_names.json", predictor.class_names)
            if predictor.columns:
                files.write_json(partial / "assets.extra" / "columns.json", by_column.described(predictor.columns))
            warmup.write_warmup(partial / "assets.extra", _sample_requests(predictor))
        _check_answers(predictor, partial)
        return _publish(partial)


def _signatures(predictor: Predictor) -> dict[str, Any]:
    def from_bytes(contents: tf.Tensor) -> dict[str, tf.Tensor]:
        return predictor.answer(pixels.decode_all(contents, predictor.input_shape, predictor.reading))

    def from_columns(function: Callable[[tf.Tensor], Any]) -> Any:
        return _traced(lambda given: function(by_column.features(given, columns)), by_column.specs(columns))

    if columns := predictor.columns:
        return {"serving_default": from_columns(predictor.answer), "encode": from_columns(predictor.encode)}
    signatures = {
        "serving_default": _traced(predictor.answer, predictor.spec),
        "encode": _traced(predictor.encode, predictor.spec),
    }
    if predictor.takes_images:
        signatures["image_bytes"] = _traced(from_bytes, tf.TensorSpec([None], tf.string, "image_bytes"))
    return signatures


def _traced(function: Callable[[Any], Any], spec: Any) -> Any:
    def guarded(x: Any) -> Any:  # Neither TensorFlow nor its server holds a request to the signature's shape.
        return function(tf.nest.map_structure(lambda each, asked: tf.ensure_shape(each, asked.shape), x, spec))

    with _functions_inlined(), without_reports():
        traced = tf.function(guarded, autograph=False).get_concrete_function(spec)
    graph = traced.graph.as_graph_def()
    nodes = [*graph.node, *(node for inner in graph.library.function for node in inner.node_def)]
    if refused := sorted({node.op for node in nodes if _UNSERVABLE.fullmatch(node.op)}):
        raise InputError(
            f"backbone: expected no Python, XLA, randomness or state in predicting; received {', '.join(refused)}"
        )
    return traced


@contextlib.contextmanager
def _functions_inlined() -> Iterator[None]:
    """Traces through any inner `tf.function`, which drops its `jit_compile`: a server has XLA turned off."""
    before = tf.config.functions_run_eagerly()
    tf.config.run_functions_eagerly(True)
    try:
        yield
    finally:
        tf.config.run_functions_eagerly(before)


def _check_answers(predictor: Predictor, folder: Path) -> None:
    spec, random, original = predictor.spec, np.random.default_rng(0), predictor.original
    shape = (4, *predictor.input_shape)
    x = tf.cast(random.integers(256, size=shape) if predictor.takes_images else random.normal(size=shape), spec.dtype)
    request = {spec.name: x}
    if predictor.columns:
        request = by_column.samples(predictor.columns)
        x = by_column.features(request, predictor.columns)
    loaded = tf.saved_model.load(str(folder))
    with exact_float32():
        terms = original.predict_terms(x)
        expected = predictor.task.answers(original, terms.decoded, predictor.class_names)
        served, encoded = (loaded.signatures[name](**request) for name in ("serving_default", "encode"))
    main = next(iter(expected))
    check_same_answers(
        original, [expected[main], terms.posterior.mean()], [served[main], encoded["mean"]], folder.parent
    )


def _sample_requests(predictor: Predictor) -> dict[str, dict[str, tf.Tensor]]:
    if predictor.columns:
        return dict.fromkeys(("serving_default", "encode"), by_column.samples(predictor.columns))
    spec = predictor.spec
    blank = tf.zeros((1, *predictor.input_shape), spec.dtype)
    requests = {"serving_default": {spec.name: blank}, "encode": {spec.name: blank}}
    if predictor.takes_images:
        requests["image_bytes"] = {"image_bytes": tf.stack([tf.io.encode_png(blank[0]), tf.io.encode_jpeg(blank[0])])}
    return requests


def _publish(partial: Path) -> Path:
    """One rename, to a number above all the others, since a server loads the highest."""
    while True:
        taken = [int(entry.name) for entry in partial.parent.iterdir() if entry.name.isdecimal()]
        version = partial.with_name(str(max(taken, default=0) + 1))
        try:
            return partial.rename(version)
        except OSError:
            if not version.exists():  # Otherwise another export has just taken it.
                raise
