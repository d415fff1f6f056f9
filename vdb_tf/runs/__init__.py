"""Settings, the run folder and records. Nothing here imports TensorFlow."""

from vdb_tf import checks  # noqa: F401
