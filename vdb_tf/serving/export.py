"""A version folder for TensorFlow Serving."""

import contextlib
import re
import shutil
import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import tensorflow as tf

from vdb_tf import files
from vdb_tf.errors import InputError
from vdb_tf.model.saving import writing_to
from vdb_tf.serving import pixels, warmup
from vdb_tf.serving.classifier import Classifier, Trained

# What a server can't run, and what would make it answer differently each time.
_UNSERVABLE = re.compile(r".*PyFunc.*|Xla.*|Assign.*VariableOp|Random.*|TruncatedNormal")


def export_model(trained: Trained, export_dir: str | Path, *, class_names: Sequence[str] | None = None) -> Path:
    """Writes a run's model, or a bare one, as the next version in `export_dir`, and returns that version's folder.

    A model of images must take pixels from 0 to 255.
    """
    export_dir = Path(export_dir).expanduser()
    if (export_dir / "saved_model.pb").exists():
        raise InputError(f"export_dir: expected the folder that holds the versions, received a version: {export_dir}")
    classifier = Classifier.of(trained, class_names)
    signatures = _signatures(classifier)
    # Saving a Keras model saves each variable twice, and the server's loader restores the wrong one of the two.
    module = tf.Module()
    module.weights = list(signatures["serving_default"].variables)
    partial = export_dir / f".partial-{uuid.uuid4().hex[:8]}"  # The server ignores a name that isn't a number.
    partial.mkdir(parents=True)
    try:
        with writing_to(export_dir):
            tf.saved_model.save(module, str(partial), signatures)
            files.write_json(partial / "assets.extra" / "class_names.json", classifier.class_names)
            warmup.write_warmup(partial / "assets.extra", _sample_requests(classifier))
        return _publish(partial)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _signatures(classifier: Classifier) -> dict[str, Any]:
    def from_bytes(contents: tf.Tensor) -> dict[str, tf.Tensor]:
        return classifier.answer(pixels.decode_all(contents, classifier.input_shape))

    signatures = {
        "serving_default": _traced(classifier.answer, classifier.spec),
        "encode": _traced(classifier.encode, classifier.spec),
    }
    if classifier.takes_images:
        signatures["image_bytes"] = _traced(from_bytes, tf.TensorSpec([None], tf.string, "image_bytes"))
    return signatures


def _traced(function: Callable[[tf.Tensor], Any], spec: tf.TensorSpec) -> Any:
    with _functions_inlined():
        traced = tf.function(function, autograph=False).get_concrete_function(spec)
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


def _sample_requests(classifier: Classifier) -> dict[str, dict[str, tf.Tensor]]:
    spec = classifier.spec
    blank = tf.zeros((1, *classifier.input_shape), spec.dtype)
    requests = {"serving_default": {spec.name: blank}, "encode": {spec.name: blank}}
    if classifier.takes_images:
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
