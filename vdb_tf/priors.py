"""The priors r(z), and the class to derive your own from."""

from vdb_tf.model.priors import Conditional, Mixture, Prior, Standard

__all__ = ["Conditional", "Mixture", "Prior", "Standard"]
