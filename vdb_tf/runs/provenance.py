"""Which code and libraries made a run."""

import hashlib
import platform
from importlib import metadata
from pathlib import Path

from vdb_tf import __version__

_LIBRARIES = ("tensorflow", "keras", "tensorflow_probability", "numpy")


def code_fingerprint(folders: tuple[str, ...] = ("data", "model", "training")) -> str:
    """A hash of the source in those parts of the package; by default, the parts that decide a run's weights."""
    package = Path(__file__).parent.parent
    sources = sorted(path for folder in folders for path in (package / folder).rglob("*.py"))
    return hashlib.sha256("".join(path.read_text(encoding="utf-8") for path in sources).encode()).hexdigest()[:12]


def library_versions() -> dict[str, str]:
    installed = {name: found.version for name in _LIBRARIES for found in metadata.distributions(name=name)}
    return {"python": platform.python_version(), "vdb_tf": __version__, **installed}
