"""Scoring a run on regenerated corruptions, against the model's bare forward passes over the same sets.

python benchmarks/corruption_scoring.py RUN mnist_c|cifar10_c

The two take turns on one severity of each corruption. The time to generate a set is left out.
"""

import sys
import time

import numpy as np
import tensorflow as tf

import vdb_tf
from vdb_tf.data.run_data import data_of
from vdb_tf.evaluation.scorer import Scorer

BATCH_SIZE = 250


def main(folder: str, benchmark: str) -> None:
    run = vdb_tf.Run.trained(folder)
    model, test = vdb_tf.load_model(run.model_path), data_of(run).test
    source = vdb_tf.corruptions.regenerated(benchmark, test.images, test.labels)
    scorer, forward = Scorer(model), tf.function(model)
    scorer.score(test.images, test.labels)
    forward(test.images[:BATCH_SIZE])
    ratios, severity = [], source.benchmark.severities[0]
    for name in source.benchmark.corruptions:
        batches = np.split(np.array(source.load(name, severity)[0]), range(BATCH_SIZE, len(test), BATCH_SIZE))
        started = time.perf_counter()
        for batch in batches:
            forward(batch).numpy()
        bare = time.perf_counter() - started
        scorer.score(*source.load(name, severity))
        ratios.append((time.perf_counter() - started - bare) / bare)
    low, median, high = np.percentile(ratios, [25, 50, 75])
    print(f"Scoring / forward passes: median {median:.2f}, quartiles {low:.2f} to {high:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
