"""Sources to labelled arrays."""

from vdb_tf.data.dataset import Dataset, Split
from vdb_tf.data.sources import load

__all__ = ["Dataset", "Split", "load"]
