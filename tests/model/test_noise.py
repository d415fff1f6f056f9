import keras
import numpy as np
import pytest
import scipy.stats
import tensorflow as tf

from vdb_tf.model import noise
from vdb_tf.model.noise import Use


def test_noise_is_standard_normal_and_independent():
    draws = noise.normal(0, Use.TRAINING, 50_000, (3, 2)).numpy().reshape(-1, 6)
    assert scipy.stats.kstest(draws.ravel(), "norm").pvalue > 0.01
    with_next_row = np.hstack([draws[1:], draws[:-1]])
    for values in (with_next_row, with_next_row**2):  # Squares would show a radius shared the wrong way.
        np.testing.assert_allclose(np.corrcoef(values.T), np.eye(12), atol=0.02)


@pytest.mark.parametrize("shape", [(1, 1), (3, 5), (12, 2)])
def test_a_row_depends_on_its_position_alone(shape):
    whole = noise.normal(3, Use.SCORING, 10, shape)
    np.testing.assert_allclose(noise.normal(3, Use.SCORING, 3, shape, first_row=7), whole[7:], atol=1e-6)


def test_seeds_uses_and_steps_share_no_numbers():
    tables = [noise.bits(seed, use, 8, 8, step=step) for seed in (0, 1) for use in Use for step in (0, 1, 2)]
    assert len(np.unique(tables)) == np.size(tables)


def test_xla_draws_the_same_noise():
    def draw(step):
        return noise.normal(1, Use.TRAINING, 5, (3, 4), step=step, first_row=2**32)

    np.testing.assert_allclose(tf.function(draw, jit_compile=True)(tf.constant(9)), draw(9), atol=1e-5)


def test_compiled_steps_draw_new_noise(make, xy):
    model = make(keras.optimizers.SGD(0.0))
    losses = set()
    for _ in range(3):
        model.reset_metrics()
        losses.add(float(model.train_on_batch(*xy)[0]))
    assert len(losses) == 3
