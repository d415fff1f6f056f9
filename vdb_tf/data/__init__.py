"""Sources to labelled arrays."""

from vdb_tf.data.columns import Column
from vdb_tf.data.dataset import Dataset, Split
from vdb_tf.data.inputs import read_inputs
from vdb_tf.data.reading import Reading
from vdb_tf.data.sources import load, load_for

__all__ = ["Column", "Dataset", "Reading", "Split", "load", "load_for", "read_inputs"]
