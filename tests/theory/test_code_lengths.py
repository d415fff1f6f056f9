import math

import numpy as np
import pytest

from vdb_tf.errors import InputError
from vdb_tf.theory import code_lengths

PRIOR, LIKELIHOOD = np.array([0.5, 0.3, 0.2]), np.array([0.1, 0.6, 0.3])


def test_the_worked_case():
    lengths = code_lengths(PRIOR, LIKELIHOOD, [0.2, 0.5, 0.3])
    found = lengths.two_part_bits, lengths.returned_bits, lengths.bits_back_bits, lengths.ideal_bits
    assert found == pytest.approx((3.3190, 1.4855, 1.8335, 1.7859), abs=5e-5)
    assert lengths.gap_bits == pytest.approx(1.8335 - 1.7859, abs=1e-4)


def test_the_exact_posterior_leaves_no_gap():
    lengths = code_lengths(PRIOR, LIKELIHOOD, PRIOR * LIKELIHOOD / 0.29)
    assert lengths.bits_back_bits == pytest.approx(-math.log2(0.29))
    assert lengths.gap_bits == pytest.approx(0, abs=1e-12)


def test_a_point_mass_returns_nothing_and_the_best_one_is_the_shortest():
    masses = [code_lengths(PRIOR, LIKELIHOOD, q) for q in np.eye(3)]
    assert [lengths.returned_bits for lengths in masses] == [0, 0, 0]
    assert [lengths.bits_back_bits for lengths in masses] == pytest.approx(-np.log2([0.05, 0.18, 0.06]))
    assert min(lengths.two_part_bits for lengths in masses) == pytest.approx(2.474, abs=5e-4)


def test_the_gap_is_what_bits_back_loses():
    random = np.random.default_rng(0)
    for size in range(2, 30):
        prior, q = random.dirichlet(np.ones(size), 2)
        lengths = code_lengths(prior, random.uniform(size=size), q)
        assert lengths.bits_back_bits - lengths.ideal_bits == pytest.approx(lengths.gap_bits)
        assert lengths.two_part_bits > lengths.bits_back_bits > lengths.ideal_bits


def test_an_impossible_z_costs_infinitely_much_only_if_it_is_used():
    assert code_lengths([0.5, 0.5], [0, 0.5], [0, 1]).bits_back_bits == pytest.approx(2)
    used = code_lengths([0.5, 0.5], [0, 0.5], [0.5, 0.5])
    assert used.bits_back_bits == used.gap_bits == math.inf


@pytest.mark.parametrize(
    ("likelihood", "q", "message"),
    [
        ([0.1, 0.6], PRIOR, "shapes"),
        ([0.1, 1.6, 0.3], PRIOR, "from 0 to 1"),
        ([0.1, math.nan, 0.3], PRIOR, "from 0 to 1"),
        ([0, 0, 0], PRIOR, "can produce"),
        (LIKELIHOOD, [1, 1, 1], "q is not normalised"),
    ],
)
def test_bad_input_is_refused(likelihood, q, message):
    with pytest.raises(InputError, match=message):
        code_lengths(PRIOR, likelihood, q)
