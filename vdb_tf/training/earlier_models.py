"""The models that an autoencoder's run had before it was extended. Files compressed with them still need them."""

import hashlib
from pathlib import Path

from vdb_tf import files
from vdb_tf.runs.folder import Run

FOLDER = "earlier_models"


def keep(run: Run) -> None:
    """Copies the run's model, if it has one. The copy is named by its content, so it never replaces another."""
    if run.model_path.exists():
        content = run.model_path.read_bytes()
        with files.atomic(run.path / FOLDER / f"{hashlib.sha256(content).hexdigest()[:16]}.keras") as partial:
            partial.write_bytes(content)


def of(run: Run) -> list[Path]:
    return sorted((run.path / FOLDER).glob("[!.]*.keras"))
