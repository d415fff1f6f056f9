"""A record: one JSON file that holds all that tables and figures need of a finished run. It never changes."""

import dataclasses
import functools
import json
import operator
from pathlib import Path
from typing import Any, NoReturn

import pandas as pd

from vdb_tf import files
from vdb_tf.errors import InputError
from vdb_tf.runs.folder import Run
from vdb_tf.runs.settings import Settings

FORMAT_VERSION = 2  # That of the run folder, whose config a record holds. Format 1 differs only there.

# Every record has these settings. One that is lost must not pass for its default, as a newer setting does.
_FIRST_SETTINGS = (
    *("dataset", "image_size", "validation_fraction", "network", "objective", "beta", "num_samples", "latent_dim"),
    *("schedule", "encoder_steps", "recipe", "epochs", "batch_size", "learning_rate", "precision", "seed", "tag"),
    "eval_samples",
)


class _Stored(dict[str, Any]):
    """An object in a record's file. Asking it for a key that it has lost names the file."""

    path: Path | str = "A record"

    def __missing__(self, key: str) -> NoReturn:
        raise _LostKeyError(f"{self.path} can't be read as a record: it lacks {key!r}; remove it to have it made anew")


class _LostKeyError(InputError, KeyError):
    __str__ = InputError.__str__


def run_id(settings: Settings, data_fingerprint: str) -> str:
    """Names a sweep's run folder, and starts the names of its records."""
    return f"{settings.folder_name(data_fingerprint)}-e{settings.epochs}-L{settings.eval_samples}"


def record_path(results_dir: Path, run_id: str, corruptions: str | None) -> Path:
    """Scores on another source of corruptions make another file, so copying folders together loses nothing."""
    return results_dir.expanduser() / "records" / f"{run_id}-{corruptions or 'clean'}.json"


@dataclasses.dataclass(frozen=True, eq=False)
class Record:
    """`config` and `metrics` are the run folder's files of those names, and `history` is its history, by column.

    `corruptions` is what `mnistc.json` or `cifar10c.json` would hold. `posteriors`, for K = 2, has the `mean`,
    `stddev` and `label` of test images.
    """

    config: dict[str, Any]
    metrics: dict[str, Any]
    history: dict[str, list[Any]]
    corruptions: dict[str, Any] | None = None
    posteriors: dict[str, list[Any]] | None = None

    @classmethod
    def of(cls, run: Run, corruptions: dict[str, Any] | None, posteriors: dict[str, list[Any]] | None) -> Record:
        rows, metrics = run.history, run.metrics
        scored = [name for name in rows if metrics.get(name) is not None]
        if len(rows) != metrics["epochs"] or rows[scored].iloc[-1].isna().any():
            raise InputError(
                f"{run.history_path} is cut short: expected {metrics['epochs']} epochs, the last one scored"
            )
        history = {name: [None if pd.isna(v) else float(f"{v:.6g}") for v in values] for name, values in rows.items()}
        return cls(run.config, metrics, history, corruptions, posteriors)

    @classmethod
    def read(cls, path: Path) -> Record:
        def stored(content: dict[str, Any]) -> _Stored:
            (part := _Stored(content)).path = path
            return part

        try:
            content = json.loads(path.read_bytes(), object_hook=stored)
            if (version := content["format_version"]) not in range(1, FORMAT_VERSION + 1):
                raise InputError(f"it has format version {version}, and this vdb_tf reads up to {FORMAT_VERSION}")
            record = cls(*(content[field.name] for field in dataclasses.fields(cls)))
            operator.itemgetter(*_FIRST_SETTINGS)(record.config["settings"])
            record.run_id  # noqa: B018  (Reading it checks the settings.)
        except _LostKeyError:
            raise
        except (ValueError, TypeError, AttributeError) as error:
            raise InputError(f"{path} can't be read as a record: {error}") from error
        return record

    def write(self, results_dir: Path) -> None:
        content = {"format_version": FORMAT_VERSION, **dataclasses.asdict(self)}
        with files.atomic(record_path(results_dir, self.run_id, self.source)) as partial:
            partial.write_text(json.dumps(content, separators=(",", ":"), allow_nan=False) + "\n", encoding="utf-8")

    @functools.cached_property
    def settings(self) -> Settings:
        return Settings(**self.config["settings"])

    @property
    def run_id(self) -> str:
        return run_id(self.settings, self.fingerprint)

    @property
    def fingerprint(self) -> str:
        """Of the data that it was trained on."""
        return self.config["data"]["fingerprint"]

    @property
    def source(self) -> str | None:
        """Where its corrupted images came from, if it was scored on any."""
        return self.corruptions["source"] if self.corruptions else None


def read_records(results_dir: str | Path) -> list[Record]:
    return [Record.read(path) for path in sorted(Path(results_dir, "records").expanduser().glob("[!.]*.json"))]
