"""`evaluation.json`, and the figures that are drawn from it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from vdb_tf import files, outputs
from vdb_tf.reporting.confusion_figure import draw_confusion
from vdb_tf.reporting.doubt_figures import draw_error_by_share, draw_reliability
from vdb_tf.reporting.latent_figures import draw_pruning

# Each is drawn from these scores, if the run has them.
_FIGURES: dict[str, tuple[Callable[..., None], tuple[str, ...]]] = {
    "confusion.png": (draw_confusion, ("confusion_matrix", "class_names")),
    "pruning.png": (draw_pruning, ("rate_bits_by_dimension", "test_active_units")),
    "reliability.png": (draw_reliability, ("reliability",)),
    "error_by_share.png": (draw_error_by_share, ("error_by_share",)),
}


def checked_folder(output_dir: str | Path) -> Path:
    """Refuses a folder in which anything but an earlier evaluation would be written over."""
    folder = Path(output_dir).expanduser()
    outputs.checked("output_dir", folder / "evaluation.json", outputs.starts_with(r'\{.*?"test_examples":'))
    for name in _FIGURES:
        outputs.checked("output_dir", folder / name, outputs.is_figure)
    return folder


def write_evaluation(scores: dict[str, Any], folder: Path) -> None:
    files.write_json(folder / "evaluation.json", scores)
    for name, (draw, needs) in _FIGURES.items():
        if scores.keys() >= set(needs):
            draw(*(scores[key] for key in needs), folder / name)
