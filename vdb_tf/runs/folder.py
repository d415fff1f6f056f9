"""The run folder: what it holds, how it is read, and who may write to it."""

import contextlib
import dataclasses
import hashlib
import io
import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock
import pandas as pd

from vdb_tf import files
from vdb_tf.errors import InputError, VdbError
from vdb_tf.runs import provenance
from vdb_tf.runs.settings import Settings

FORMAT_VERSION = 2  # Format 1 lacks the later settings, whose defaults describe it, and has no names in its checkpoint.

log = logging.getLogger(__name__)


class Run:
    """A run folder, as `train` returns it. `Run(path)` opens one. Each property reads its file afresh.

    Attributes:
        path: The folder.
        model_path: `model.keras`, for `load_model`.
        config_path, history_path, metrics_path: The files behind `config`, `history` and `metrics`.
        figure_path: `training.png`, the scores over the epochs.
        checkpoint_path: What training goes on from.
        events_path: The folder for TensorBoard.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self.config_path = self.path / "config.json"
        self.history_path = self.path / "history.csv"
        self.metrics_path = self.path / "metrics.json"
        self.model_path = self.path / "model.keras"
        self.figure_path = self.path / "training.png"
        self.checkpoint_path = self.path / "checkpoints" / "latest.npz"
        self.events_path = self.path / "events"
        self._earlier_path = self.path / "earlier_models"

    @classmethod
    def named_for(cls, settings: Settings, data_fingerprint: str) -> Run:
        """The folder under runs/ that `train` uses when it is given none."""
        return cls(Path("runs") / settings.folder_name(data_fingerprint))

    @classmethod
    def trained(cls, path: str | Path) -> Run:
        """Opens a run that has a model to use."""
        run = cls(path)
        status = run.config["status"]
        if not run.has_model:
            raise InputError(
                f"{run.path} has no finished model (its status is {status!r}); run its training command again"
            )
        return run

    @property
    def has_model(self) -> bool:
        """Whether training has finished at least once."""
        return self.model_path.is_file() and self.metrics_path.is_file()

    @property
    def config(self) -> dict[str, Any]:
        """Its `status`, its `settings`, a description of its `data`, and the `device`, `libraries` and `code` used."""
        if not self.config_path.is_file():
            raise InputError(f"{self.path} is not a run folder: it has no config.json")
        version = _read_json(self.config_path, "format_version")["format_version"]
        if version not in range(1, FORMAT_VERSION + 1):
            raise InputError(
                f"{self.path} has format version {version}, and this vdb_tf reads up to {FORMAT_VERSION}; upgrade it"
            )
        config = _read_json(self.config_path, "status", "settings", "data", "code")
        _require(self.config_path, config["data"], "fingerprint", "input_shape", "class_names")
        return config

    @property
    def settings(self) -> Settings:
        """Every setting, with the values that were chosen for it."""
        stored = self.config["settings"]
        try:
            return Settings(**stored)
        except (TypeError, InputError) as error:
            raise InputError(f"{self.config_path} is damaged: {error}") from error

    @property
    def model_settings(self) -> Settings:
        """Those of `model.keras`, which has fewer epochs than `settings` while the run is being extended."""
        return dataclasses.replace(self.settings, epochs=self.metrics["epochs"])

    @property
    def metrics(self) -> dict[str, Any]:
        """The saved model's scores by split, such as `test_accuracy`, from 0 to 1, and `test_rate_bits`."""
        return _read_json(self.metrics_path, "epochs", "eval_samples")

    @property
    def history(self) -> pd.DataFrame:
        """A row for each epoch, with the scores of those that were scored. A finished run's must be whole."""
        text, mend = self.history_path.read_bytes(), "repeat the training command to make it anew"
        try:
            history = pd.read_csv(io.BytesIO(text))
            epochs = history["epoch"].tolist()
        except (ValueError, KeyError) as error:
            raise InputError(f"{self.history_path} is damaged ({error}); {mend}") from error
        expected = self.metrics["epochs"] if self.has_model and self.config["status"] == "finished" else len(epochs)
        if not text.endswith(b"\n") or epochs != list(range(1, expected + 1)):
            raise InputError(f"{self.history_path} is cut short or altered: expected {expected} whole rows; {mend}")
        return history

    def is_finished(self, epochs: int) -> bool:
        """Whether nothing is left to do. A damaged history isn't finished: training makes it anew."""
        try:
            self.history  # noqa: B018  (Reading it checks it.)
        except InputError, FileNotFoundError:
            if self.checkpoint_path.exists():
                return False
        return self.has_model and self.config["status"] == "finished" and self.metrics["epochs"] == epochs

    def check_is(self, settings: Settings, data_fingerprint: str) -> None:
        """Refuses a folder that holds anything but this very run."""
        if not self.config_path.exists():
            if self.path.exists() and any(not entry.name.startswith(".") for entry in self.path.iterdir()):
                raise InputError(f"{self.path} is not empty, and not a run folder; choose another --checkpoint_dir")
            return
        differences = self.settings.differences(settings)
        conflicts = [f"{name} is {stored!r}, not {asked!r}" for name, (stored, asked) in differences.items()]
        if self.config["data"]["fingerprint"] != data_fingerprint:
            conflicts.append(f"its data ({self.settings.dataset}) differs from this data")
        if conflicts:
            raise InputError(f"{self.path} holds another run: {'; '.join(conflicts)}. Choose another --checkpoint_dir")

    def mention_other_code(self) -> None:
        if self.config_path.exists() and self.config["code"] != [provenance.code_fingerprint()]:
            log.warning("This run was made by other code. For a fresh one, give a new --tag or --checkpoint_dir.")

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other processes out. The system frees the lock when its holder dies, however it dies."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            held = filelock.FileLock(self.path / ".lock").acquire(blocking=False)
        except filelock.Timeout as error:
            raise VdbError(f"{self.path} is in use by another process") from error
        with held:
            for owned in (self.config_path, self.checkpoint_path):
                files.remove_partials(owned)
            yield

    def begin(self, settings: Settings, data: dict[str, Any], device: str) -> None:
        """Writes `config.json`, for a new run or one that goes on."""
        earlier_code = self.config["code"] if self.config_path.exists() else []
        config = {
            "format_version": FORMAT_VERSION,
            "status": "training",
            "settings": dataclasses.asdict(settings),
            "data": data,
            "device": device,
            "libraries": provenance.library_versions(),
            "code": list(dict.fromkeys([*earlier_code, provenance.code_fingerprint()])),
        }
        files.write_json(self.config_path, config)

    def mark(self, status: str) -> None:
        files.write_json(self.config_path, self.config | {"status": status})

    def keep_model(self) -> None:
        """Copies the model, if there is one, under a name made from its content. Compressed files may still need it."""
        if self.model_path.exists():
            content = self.model_path.read_bytes()
            with files.atomic(self._earlier_path / f"{hashlib.sha256(content).hexdigest()[:16]}.keras") as partial:
                partial.write_bytes(content)

    @property
    def earlier_models(self) -> list[Path]:
        """Those that `keep_model` kept."""
        return sorted(self._earlier_path.glob("[!.]*.keras"))

    def write_history(self, rows: list[dict[str, Any]]) -> None:
        with files.atomic(self.history_path) as partial:
            pd.DataFrame(rows).to_csv(partial, index=False)


def _read_json(path: Path, *required: str) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}") from error
    _require(path, content, *required)
    return content


def _require(path: Path, content: Any, *keys: str) -> None:
    if not isinstance(content, dict) or not content.keys() >= set(keys):
        raise InputError(f"{path} is damaged: expected an object with {', '.join(keys)}")
