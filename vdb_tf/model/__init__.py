"""The method. A model is a backbone, the bottleneck layer and a head.

| To find                                   | Open                                               |
|-------------------------------------------|----------------------------------------------------|
| Eq. 5, and the other objectives           | `objectives.py`                                    |
| The forward pass, and the two schedules   | `bottleneck.py`                                    |
| The layer; its posterior, prior and β     | `bottleneck_layer.py`; `posteriors.py`, `priors.py`, `rate_control.py` |
| d(y|z) for classes, numbers and pixels    | `heads.py`, `pixels.py`                            |
| The three models                          | `classifier.py`, `regressor.py`, `autoencoder.py`  |
| What counts as a valid input              | `inputs.py`                                        |
| Backbones: the paper's; others            | `networks.py`; `ensemble.py`, `pretrained.py`      |
"""

from vdb_tf.model import ensemble, networks
from vdb_tf.model.autoencoder import Autoencoder
from vdb_tf.model.classifier import DeficiencyBottleneck
from vdb_tf.model.objectives import Terms
from vdb_tf.model.regressor import BottleneckRegressor
from vdb_tf.model.saving import load_model

__all__ = ["Autoencoder", "BottleneckRegressor", "DeficiencyBottleneck", "Terms", "ensemble", "load_model", "networks"]
