import keras
import numpy as np
import pytest

import vdb_tf
from vdb_tf.errors import InputError


def betas_in_use(model, xy, steps):
    """From the loss of a model whose objective is β itself."""
    return [model.reset_metrics() or float(model.train_on_batch(*xy)[0]) for _ in range(steps)]


def just_beta(terms, beta):
    return beta + 0 * terms.log_likelihood[:, 0]


def rising(step):
    return step / 10


def test_beta_can_be_set_after_the_step_is_compiled_and_is_saved(make, xy, tmp_path):
    model = make(objective=just_beta)
    assert betas_in_use(model, xy, 1) == pytest.approx([0.1])
    model.beta = 0.7
    assert betas_in_use(model, xy, 1) == pytest.approx([0.7])
    model.save(tmp_path / "model.keras")
    assert vdb_tf.load_model(tmp_path / "model.keras").beta == 0.7
    with pytest.raises(InputError, match="beta: expected"):
        model.beta = -1


def test_a_function_of_the_step_is_followed_and_saved_by_name(make, xy, tmp_path):
    model = make(objective=just_beta, beta=rising)
    assert betas_in_use(model, xy, 3) == pytest.approx([0, 0.1, 0.2])
    with pytest.raises(InputError, match="follows a schedule"):
        model.beta = 1
    model.save(path := tmp_path / "model.keras")
    known = vdb_tf.load_model(path, {"just_beta": just_beta, "rising": rising})
    assert betas_in_use(known, xy, 2) == pytest.approx([0.3, 0.4])
    stranger = vdb_tf.load_model(path, {"just_beta": just_beta})
    np.testing.assert_array_equal(stranger(xy[0]), model(xy[0]))
    with pytest.raises(InputError, match="rising, isn't known here"):
        stranger.train_on_batch(*xy)


@pytest.mark.parametrize(("target", "beta"), [(3, 1e-3), (12, 0.3)])
def test_a_target_rate_is_met_within_five_percent(target, beta):
    keras.utils.set_random_seed(0)
    digits = vdb_tf.data.load("mnist_sample")
    x, unseen = (
        split.images.reshape(-1, 7, 4, 7, 4).mean(axis=(2, 4)).reshape(-1, 49) / 255 for split in digits.splits.values()
    )
    backbone = keras.layers.Dense(32, "relu")
    model = vdb_tf.DeficiencyBottleneck(backbone, latent_dim=8, num_samples=2, beta=beta, target_rate_bits=target)
    model.compile(
        keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(0.01, 1200, 0.05)), steps_per_execution=40
    )
    model.fit(x, digits.train.labels, 100, epochs=30, verbose=0)
    assert vdb_tf.score(model, x, digits.train.labels).rate_bits == pytest.approx(target, rel=0.05)
    assert vdb_tf.score(model, unseen, digits.test.labels).accuracy > 0.8


@pytest.mark.parametrize(
    ("schedule", "cause"), [(lambda step: step - 1, "at least 0"), (lambda step: min(step, 1), "keras.ops")]
)
def test_a_schedule_that_cannot_work_is_named(make, xy, schedule, cause):
    with pytest.raises(InputError, match=cause):
        make(beta=schedule).train_on_batch(*xy)
