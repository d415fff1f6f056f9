"""Relative entropy coding: the samples are true ones, cost about their information, and come back exactly."""

import dataclasses
import hashlib
import math

import keras
import numpy as np
import pytest
import scipy.special
import scipy.stats

import vdb_tf
from vdb_tf import coding
from vdb_tf.coding import candidates, relative_entropy
from vdb_tf.coding.container import quietly
from vdb_tf.coding.message import Message
from vdb_tf.coding.numbers import Reader, Writer
from vdb_tf.errors import InputError


def noisy_identity(dimensions, stddev, **options):
    """A model whose z is x plus Gaussian noise."""
    backbone = keras.Sequential([keras.Input((dimensions,)), keras.layers.Identity()])
    model = vdb_tf.DeficiencyBottleneck(backbone, 4, latent_dim=dimensions, initial_stddev=stddev, **options)
    dense = model.encoder.layer.dense
    dense.set_weights([np.eye(dimensions, dense.units), np.zeros(dense.units)])
    return model


def through_the_coder(mean, stddev):
    writer = Writer()
    sample = relative_entropy.write(writer, mean, stddev, np.random.default_rng(1), quietly)
    np.testing.assert_array_equal(relative_entropy.read(Reader(bytes(writer)), len(mean)), sample)
    return (sample - mean) / stddev, 8 * len(bytes(writer))


def test_numbers_come_back_in_order_at_their_entropy():
    random, writer = np.random.default_rng(0), Writer()
    symbols, signed = random.choice(4, 40_000, p=[0.5, 0.25, 0, 0.25]), np.array([0, -1, 5, 2**30, -(2**30)])
    writer.count(0)
    writer.symbols(symbols)
    writer.symbols(np.full(1000, 2))
    writer.naturals(np.zeros(0, int))
    writer.integers(signed)
    writer.count(123_456)
    reader = Reader(bytes(writer))
    assert reader.count() == 0
    assert reader.symbols(40_000, 4).tolist() == symbols.tolist()
    assert reader.symbols(1000, 3).tolist() == [2] * 1000
    assert (reader.naturals(0).tolist(), reader.integers(5).tolist(), reader.count()) == ([], signed.tolist(), 123_456)
    assert 8 * len(bytes(writer)) == pytest.approx(1.5 * 40_000, rel=0.01)


def test_floats_are_their_bits_and_a_short_file_cannot_claim_many():
    values, as_floats, as_bits = np.random.default_rng(0).normal(size=600).astype("float32"), Writer(), Writer()
    as_floats.floats(values)
    as_bits.bits(values.view(np.uint32).astype(np.int64), np.full(600, 32))
    assert bytes(as_floats) == bytes(as_bits)
    np.testing.assert_array_equal(Reader(bytes(as_floats)).floats(600), values)
    with pytest.raises(InputError, match="damaged"):
        Reader(bytes(as_floats)).floats(10_000)


def test_the_candidates_are_normal_and_no_rounding_could_change_them():
    exact = candidates.STEPS * scipy.special.ndtri((np.arange(candidates.QUANTILES) + 0.5) / candidates.QUANTILES)
    assert np.abs(exact % 1 - 0.5).min() > 1e-6  # The error of ndtri is under 1e-10 of a step.
    assert scipy.stats.kstest(candidates.table()[:50_000], "norm").pvalue > 0.01
    assert hashlib.sha256(candidates.table().astype("<f4")).hexdigest()[:16] == "3d2b49042d857344"


@pytest.mark.parametrize(("spread", "stddev", "size"), [(0.2, 0.98, 30_001), (0.8, 0.6, 8000), (1.0, 0.01, 3000)])
def test_a_sample_is_a_true_one_and_costs_at_most_twice_its_divergence(spread, stddev, size):
    mean = np.random.default_rng(0).normal(0, spread, size)
    noise, bits = through_the_coder(mean, np.full(size, stddev))
    assert scipy.stats.kstest(noise, "norm").pvalue > 0.01
    assert abs(scipy.stats.pearsonr(noise, mean).statistic) < 3 / math.sqrt(size)  # It doesn't lean to the prior.
    divergence = size * ((spread**2 + stddev**2 - 1) / 2 - math.log(stddev)) / math.log(2)
    assert divergence < bits < 2 * divergence


def test_equal_inputs_get_independent_samples():
    noise, _ = through_the_coder(np.full(4096, 0.5), np.full(4096, 0.3))
    assert len(np.unique(noise)) > 2500
    assert scipy.stats.kstest(noise, "norm").pvalue > 0.01
    assert all(abs(np.corrcoef(noise[lag:], noise[:-lag])[0, 1]) < 0.05 for lag in (1, 2, 4, 8))


@pytest.mark.parametrize(("mean", "stddev"), [(40.0, 1.0), (0.5, 1e-6), (0.5, 5e-5), (0.0, 30.0)])
def test_what_no_candidate_comes_near_is_still_a_true_sample(mean, stddev):
    noise, _ = through_the_coder(np.full(2000, mean), np.full(2000, stddev))
    assert scipy.stats.kstest(noise, "norm").pvalue > 0.01


def test_four_far_symbols_take_two_bits():
    """Against the model's own prior, each would take over 70."""
    model, x = noisy_identity(4, 0.5), 10 * np.eye(4, dtype="float32")[np.random.default_rng(0).integers(4, size=4000)]
    content = coding.send(model, x)
    assert 2 < 8 * len(content) / len(x) < 2.3
    assert scipy.stats.kstest((coding.receive(model, content) - x).ravel(), scipy.stats.norm(0, 0.5).cdf).pvalue > 0.01


def test_a_learnt_prior_that_fits_is_not_sent():
    model = noisy_identity(64, 0.5, prior="conditional")
    centres = np.random.default_rng(0).integers(-4, 5, (4, 64)).astype("float32")
    model.prior.means.assign(centres)
    model.prior.log_stddevs.assign(np.full((4, 64), math.log(0.5)))
    x = centres[np.arange(40) % 4]
    content = coding.send(model, x)
    assert len(Message.unpack(content).payload) < 32
    assert np.std(coding.receive(model, content) - x) == pytest.approx(0.5, abs=0.03)


def test_a_full_covariance_keeps_its_correlation():
    model = noisy_identity(2, 0.5, posterior="full")
    model.encoder.layer.dense.bias.assign([0, 0, 0, 0, 2 * math.sqrt(2)])  # L is [[0.5, 0], [1, 0.5]].
    x = np.random.default_rng(0).normal(size=(2000, 2)).astype("float32")
    noise = coding.receive(model, coding.send(model, x)) - x
    assert np.cov(noise.T) == pytest.approx(np.array([[0.25, 0.5], [0.5, 1.25]]), rel=0.1)


@pytest.fixture(scope="module")
def one_sent():
    model = noisy_identity(3, 0.1)
    return model, coding.send(model, np.ones((1, 3), "float32"))


def test_the_seed_chooses_the_sample(one_sent):
    model, content = one_sent
    assert coding.receive(model, content) == pytest.approx(np.ones((1, 3)), abs=0.4)
    assert coding.send(model, np.ones((1, 3), "float32")) == content
    other = coding.send(model, np.ones((1, 3), "float32"), seed=1)
    assert (coding.receive(model, other) != coding.receive(model, content)).all()


def test_other_weights_and_any_altered_byte_are_refused(one_sent):
    model, content = one_sent
    with pytest.raises(InputError, match="wrong model"):
        coding.receive(noisy_identity(3, 0.1), content)
    for at in range(len(content)):
        for bad in (content[:at], content[:at] + bytes([content[at] ^ 4]) + content[at + 1 :]):
            with pytest.raises(InputError):
                coding.receive(model, bad)


@pytest.mark.parametrize(
    "change",
    [{"shape": (2, 3)}, {"shape": (0, 3)}, {"shape": (1, 4)}, {"shape": (2**30, 3)}, {"content_digest": bytes(16)}]
    + [{"payload": np.random.default_rng(words).bytes(4 * words)} for words in range(6)],
)
def test_a_wrong_file_with_a_right_crc_is_refused(one_sent, change):
    model, content = one_sent
    with pytest.raises(InputError, match=r"damaged|at most"):
        coding.receive(model, dataclasses.replace(Message.unpack(content), **change).pack())


def test_what_cant_be_sent_is_refused_with_the_reason(one_sent):
    with pytest.raises(InputError, match=r"deterministic.*no finite rate"):
        coding.send(noisy_identity(3, None, objective="deterministic"), np.ones((1, 3), "float32"))
    with pytest.raises(InputError, match="at most 5,592,405 inputs"):
        coding.send(one_sent[0], np.broadcast_to(np.float32(1), (10**7, 3)))
    with pytest.raises(InputError, match="at least one example"):
        coding.send(one_sent[0], np.ones((0, 3), "float32"))
