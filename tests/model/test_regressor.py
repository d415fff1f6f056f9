import keras
import numpy as np
import pytest
import scipy.stats

import vdb_tf
from vdb_tf.errors import InputError

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(400, 2)).astype("float32")
Y = X * [1, -2] + RANDOM.normal(size=(400, 2)) / 4


def fitted(y, epochs=40):
    keras.utils.set_random_seed(0)
    model = vdb_tf.BottleneckRegressor(keras.layers.Dense(8), 2, eval_samples=32)
    model.compile(keras.optimizers.Adam(0.01))
    model.fit(X, y, 50, epochs=epochs, verbose=0)
    return model


@pytest.fixture(scope="module")
def model():
    return fitted(Y)


def test_the_unit_of_each_target_does_not_matter():
    unit, origin = np.array([1e9, 1e-9]), np.array([3e10, -1e-8])
    plain, scaled = fitted(Y, 2), fitted(Y * unit + origin, 2)
    np.testing.assert_allclose((scaled.predict(X, verbose=0) - origin) / unit, plain.predict(X, verbose=0), atol=0.01)
    log_loss = vdb_tf.score(plain, X, Y).log_loss_bits  # The two changes of unit cancel.
    assert vdb_tf.score(scaled, X, Y * unit + origin).log_loss_bits == pytest.approx(log_loss, abs=0.01)


def test_the_scores_and_the_answers_are_those_of_the_predictive_distribution(model):
    predictive, scores, table = model.predictive(X), vdb_tf.score(model, X, Y), vdb_tf.predict(model, X)
    assert (predictive.batch_shape, predictive.event_shape) == ([400], [2])
    normals = predictive.components_distribution.distribution
    density = scipy.stats.norm.pdf(Y[:, None], normals.loc, normals.scale).prod(axis=2).mean(axis=1)
    assert scores.log_loss_bits == pytest.approx(-np.log2(density).mean(), abs=1e-4)
    np.testing.assert_allclose(table[["mean_0", "mean_1"]], predictive.mean(), atol=1e-4)
    np.testing.assert_allclose(table[["stddev_0", "stddev_1"]], predictive.stddev(), atol=1e-4)
    assert scores.rmse == pytest.approx(np.sqrt(np.mean((predictive.mean() - Y) ** 2)), rel=1e-4)
    assert scores.rmse == pytest.approx(model.evaluate(X, Y, verbose=0, return_dict=True)["rmse"], rel=1e-4)
    assert 0.24 < scores.rmse < 0.33  # The noise is 0.25.


def test_samples_inside_the_logarithm_find_several_modes_where_a_gaussian_cannot():
    """Bishop's inverse problem, on which the truth is −1.84 bits and a single Gaussian gets −0.9."""
    keras.utils.set_random_seed(0)
    y, jitter = np.random.default_rng(0).uniform(size=(2, 5000))
    x = (y + 0.3 * np.sin(2 * np.pi * y) + (jitter - 0.5) / 5)[:, None]
    model = vdb_tf.BottleneckRegressor(keras.Sequential([keras.layers.Dense(32, "relu") for _ in range(2)]))
    model.compile(keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(0.01, 2000)), steps_per_execution=40)
    model.fit(x[:4000], y[:4000], 100, epochs=50, verbose=0)
    assert -1.9 < vdb_tf.score(model, x[4000:], y[4000:]).log_loss_bits < -1.5


@pytest.mark.parametrize(("y", "cause"), [(Y[:, 0], r"shape \(batch, 2\)"), (np.where(Y > 2, np.nan, Y), "finite")])
def test_targets_that_mean_nothing_are_refused(model, y, cause):
    with pytest.raises(InputError, match=cause):
        model.fit(X, y, verbose=0)


def test_rows_of_no_weight_set_no_unit():
    model, weights = vdb_tf.BottleneckRegressor(keras.layers.Dense(2), 2), np.arange(400) >= 250
    model.compile()
    model.fit(X, np.where(weights[:, None], Y, -9999), 200, sample_weight=1.0 * weights, shuffle=False, verbose=0)
    assert model.head.moments.variance.numpy() == pytest.approx(Y[weights].var(axis=0), rel=1e-4)
