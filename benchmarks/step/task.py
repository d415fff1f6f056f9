"""What every contestant is asked to do. A contestant is a function from a `Task` to a `Timer`."""

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from vdb_tf.data import Split

BATCH = 100
BETA = 1e-3
PRECISIONS = {"float32": "float32", "bfloat16": "mixed_bfloat16"}

Timer = Callable[[], float]  # Takes `Task.steps` steps, and returns the seconds for one.


@dataclasses.dataclass(frozen=True)
class Task:
    network: str
    precision: str = "float32"
    num_samples: int = 12
    schedule: str = "oneshot"

    @property
    def steps(self) -> int:
        """Whole cycles of the sequential schedule."""
        return 110 if self.network == "mlp" else 11

    @property
    def latent_dim(self) -> int:
        return 256 if self.network == "mlp" else 20

    def examples(self) -> "Split":
        """Real digits for the MLP, and random pixels for ResNet20: a step's work doesn't depend on them."""
        from vdb_tf import data  # Here, since the machine with the GPU need not have the package.

        count = self.steps * BATCH
        if self.network == "mlp":
            sample = data.load("mnist_sample").train
            return sample.take(np.arange(count) % len(sample))
        random = np.random.default_rng(0)
        return data.Split(
            random.integers(256, size=(count, 32, 32, 3), dtype=np.uint8), random.integers(10, size=count)
        )

    def flops(self) -> float:
        """In a step's matrix products: forward, and backward to the weights and to all inputs but the pixels."""
        if self.network == "mlp":
            first, rest = 784 * 1024, 1024 * 1024 + 1024 * 512
        else:  # Every stage has the same work in each 3 x 3 convolution, but for the two that halve the size.
            first, rest = 32 * 32 * 9 * 3 * 16, 17 * (32 * 32 * 9 * 16 * 16) + 64 * 40
        return 2 * BATCH * (2 * first + 3 * (rest + self.num_samples * self.latent_dim * 10))
