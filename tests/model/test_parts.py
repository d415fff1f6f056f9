"""Every posterior, prior, head and control of β goes through the same trials."""

import keras
import numpy as np
import pytest
import scipy.special
import scipy.stats
import tensorflow as tf

import vdb_tf
from vdb_tf.errors import InputError
from vdb_tf.model import posteriors, priors

Y = np.arange(48) % 3
X = np.uint8(np.random.default_rng(0).integers(80, size=(48, 2, 2, 1)) + 170 * np.eye(3, 4)[Y].reshape(-1, 2, 2, 1))


def backbone():
    layers = [keras.layers.Rescaling(1 / 255), keras.layers.Flatten(), keras.layers.Dense(8, "tanh")]
    return keras.Sequential([keras.Input((2, 2, 1)), *layers])


HEADS = {
    "classes": lambda **options: vdb_tf.DeficiencyBottleneck(backbone(), 3, **options),
    "numbers": lambda **options: vdb_tf.BottleneckRegressor(backbone(), eval_samples=8, **options),
    "pixels": lambda **options: vdb_tf.Autoencoder((2, 2, 1), width=8, **options),
}
MEMBERS = [
    *[("classes", {"prior": name}) for name in priors.PRIORS if name != "standard"],
    *[("classes", {"posterior": name, "decoder": "mlp"}) for name in posteriors.POSTERIORS if name != "diagonal"],
    ("classes", {"prior": "conditional", "posterior": "full", "schedule": "sequential", "target_rate_bits": 4}),
    ("numbers", {"beta": keras.optimizers.schedules.PolynomialDecay(0.0, 6, 0.1)}),
    ("pixels", {"prior": "mixture"}),
]


@pytest.fixture(params=MEMBERS, ids=lambda member: "-".join([member[0], *member[1]]))
def member(request):
    def member(**compile_options):
        keras.utils.set_random_seed(0)
        head, options = request.param
        model = HEADS[head](**{"latent_dim": 3, "num_samples": 2, "encoder_steps": 2, "beta": 0.1} | options)
        model.compile(keras.optimizers.Adam(0.02, epsilon=1e-3), **compile_options)
        return model

    return member


def fit(model, epochs=2):
    return model.fit(X, Y, 12, epochs=epochs, verbose=0).history["loss"]


def test_it_learns_resumes_exactly_and_is_served(member, tmp_path):
    model = member()
    first = fit(model)
    model.save(tmp_path / "model.keras")
    resumed = vdb_tf.load_model(tmp_path / "model.keras")
    assert fit(resumed, 6) == (later := fit(model, 6))
    np.testing.assert_equal(resumed.get_weights(), model.get_weights())
    assert later[-1] < first[0] or model.beta != pytest.approx(0.1, rel=1e-9)  # A rising β raises the loss.
    if isinstance(model, vdb_tf.Autoencoder):
        with pytest.raises(InputError, match="the coder expects the standard prior"):
            vdb_tf.coding.compress(model, X)
        return
    served = tf.saved_model.load(vdb_tf.export_model(model, tmp_path / "served")).signatures["serving_default"](
        images=X
    )
    np.testing.assert_allclose(served.get("probabilities", served.get("mean")), model(X), atol=1e-5)
    assert np.mean(served["rate_bits"]) == pytest.approx(vdb_tf.score(model, X, Y).rate_bits, rel=1e-4)


def test_xla_and_bfloat16_follow_float32(member, policy):
    exact = fit(member())
    assert fit(member(jit_compile=True)) == pytest.approx(exact, rel=1e-4)
    policy("mixed_bfloat16")
    assert fit(member()) == pytest.approx(exact, rel=0.03)


@pytest.mark.parametrize("posterior", posteriors.POSTERIORS.values())
@pytest.mark.parametrize("name", priors.PRIORS)
def test_the_rate_is_never_below_its_monte_carlo_estimate_and_meets_it_where_components_lie_apart(name, posterior):
    random, kind, prior = np.random.default_rng(0), posterior(3, initial_stddev=0.7), priors.get(name, num_classes=32)
    prior.build((None, 3))
    parameters = random.normal(size=(4, kind.size)).astype("float32") / 2
    distribution = kind(parameters)
    z = kind.sample(distribution, random.normal(size=(4, 5000, 3)).astype("float32")).numpy()
    covariances = distribution.covariance().numpy() if kind.name == "full" else distribution.variance().numpy()
    log_e = np.array(
        [
            scipy.stats.multivariate_normal(*pair).logpdf(each)
            for *pair, each in zip(parameters[:, :3], covariances, z, strict=True)
        ]
    )

    def estimate(shares, means, stddevs):
        each = scipy.stats.norm.logpdf(z[:, :, None], means, stddevs).sum(axis=3)
        return (log_e - scipy.special.logsumexp(each, b=shares, axis=2)).mean(axis=1)

    if name == "standard":
        assert prior.rate(distribution, z).numpy() == pytest.approx(expected := estimate(1, 0, 1), abs=0.06)
    else:
        prior.logits.assign(random.normal(size=32))
        prior.log_stddevs.assign(random.normal(size=(32, 3)) / 4)
        shares, stddevs = scipy.special.softmax(prior.logits.numpy()), np.exp(prior.log_stddevs)
        assert (prior.rate(distribution, z) > estimate(shares, prior.means.numpy(), stddevs)).numpy().all()
        prior.means.assign(30.0 * np.arange(32)[:, None] * np.ones(3))
        expected = estimate(shares, prior.means.numpy(), stddevs)
        assert prior.rate(distribution, z).numpy() == pytest.approx(expected, abs=0.06)
    assert priors.Prior.rate(prior, distribution, z).numpy() == pytest.approx(expected, abs=1e-3)
    if prior.needs_labels:
        assert prior.residual(distribution, [0] * 4).numpy() == pytest.approx(estimate(1, 0, stddevs[0]), abs=0.06)


def test_a_conditional_prior_penalises_only_the_residual_and_still_bounds_the_information():
    keras.utils.set_random_seed(0)
    model, rows = (
        HEADS["classes"](latent_dim=2, prior="conditional", beta=0.3),
        np.flatnonzero((Y == 0) | (np.arange(48) < 12)),
    )
    model.compile(keras.optimizers.Adam(0.05))
    model.fit(X[rows], Y[rows], 8, epochs=60, verbose=0)
    scores = vdb_tf.score(model, X[rows], Y[rows])
    assert scores.residual_bits < 0.4 < 1 < scores.izy_bits < scores.rate_bits  # I(Z;Y) ≤ I(Z;X)
    assert scipy.special.softmax(model.prior.logits.numpy()) == pytest.approx([4 / 6, 1 / 6, 1 / 6], abs=0.05)


def test_a_decoder_that_does_not_give_logits_for_each_class_is_refused():
    with pytest.raises(InputError, match="ends in a softmax"):
        HEADS["classes"](decoder=keras.Sequential([keras.Sequential([keras.layers.Dense(3, "softmax")])]))
    with pytest.raises(InputError, match=r"decoder: expected an output of shape \(batch, 3\)"):
        HEADS["classes"](decoder=keras.layers.Dense(4))


@pytest.mark.parametrize(
    ("head", "options"),
    [("numbers", {"prior": "conditional"}), ("classes", {"prior": "mixture", "objective": "deterministic"})],
)
def test_what_makes_no_sense_is_refused_by_name(head, options):
    with pytest.raises(InputError, match="prior"):
        HEADS[head](**options)
