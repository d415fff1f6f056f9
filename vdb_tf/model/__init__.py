"""The method: the Gaussian encoder, the objectives, the schedules, and the networks of the paper."""

from vdb_tf.model import networks
from vdb_tf.model.autoencoder import Autoencoder
from vdb_tf.model.classifier import DeficiencyBottleneck
from vdb_tf.model.objectives import Terms
from vdb_tf.model.saving import load_model

__all__ = ["Autoencoder", "DeficiencyBottleneck", "Terms", "load_model", "networks"]
