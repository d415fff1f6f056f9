import numpy as np
import pytest
from pytest import approx
from scipy.special import xlogy

from vdb_tf import theory
from vdb_tf.errors import InputError
from vdb_tf.theory.information import channel_and_prior

NOISY = np.array([[0.8, 0.2], [0.2, 0.8]])
FAIR = [0.5, 0.5]


def problem(p):
    return channel_and_prior(p.sum(axis=1))[0], *channel_and_prior(p.sum(axis=2))


def test_binary_rows_project_on_the_nearest_end_of_the_interval():
    result = theory.deficiency(NOISY, [[1, 0], [0.5, 0.5], [0.1, 0.9]], [0.5, 0.3, 0.2])
    expected = 0.5 * np.log2(1 / 0.8) + 0.2 * (0.1 * np.log2(0.1 / 0.2) + 0.9 * np.log2(0.9 / 0.8))
    assert 0 <= result.value - expected <= result.error_bound <= 1e-6
    assert result.encoder == approx(np.array([[1, 0], [0.5, 0.5], [0, 1]]), abs=1e-4)


def test_proposition_3_the_risk_gap_is_the_deficiency(joints, information):
    rng = np.random.default_rng(0)
    for p in joints:
        decoder, channel, prior = problem(p)
        risks, result = (
            theory.bayes_risks(decoder, channel, prior),
            theory.deficiency(decoder, channel, prior),
        )
        p_xy, p_y = prior[:, None] * channel, prior @ channel

        def risk(predictions, p_xy=p_xy):
            return -xlogy(p_xy, np.maximum(predictions, 1e-300)).sum() / np.log(2)

        assert risks.unrestricted == approx(information(np.diag(p_y)) - information(p_xy), abs=1e-12)
        assert risks.restricted == approx(risk(risks.acts), abs=1e-12)
        assert risks.gap == approx(risk(result.encoder @ decoder) - risk(channel), abs=1e-12)
        assert result.value == approx(risks.restricted - risks.unrestricted, abs=1e-12)
        for mix in (1, 0.1, 0.001):  # No rival, far or near, does better.
            rival = (1 - mix) * result.encoder + mix * rng.dirichlet(np.ones(len(decoder)), size=len(channel))
            assert risk(rival @ decoder) >= risks.restricted - risks.error_bound


def test_an_output_that_the_decoder_lacks_costs_infinity_only_if_it_occurs():
    decoder, channel = [[1, 0, 0], [0, 1, 0]], [[0.5, 0.5, 0], [0, 0, 1]]
    result = theory.deficiency(decoder, channel, FAIR)
    assert (result.value, result.error_bound) == (np.inf, 0)
    assert result.encoder.sum(axis=1) == approx([1, 1])
    assert theory.deficiency(decoder, channel, [1, 0]).value == approx(0, abs=1e-8)


def test_an_output_near_underflow_costs_what_it_should():
    decoder = [[1, 2.0**-1070], [1, 0]]
    assert theory.deficiency(decoder, [FAIR], [1]).value == approx(534, abs=1e-8)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[0.5, 0.5], [0.5, 0.4]], NOISY, FAIR), "decoder is not normalised.*0.9 in row 1"),
        ((NOISY, [[2, -1]], [1]), "channel has an entry that is negative"),
        ((NOISY, np.eye(3), [1, 0, 0]), r"\(2, 2\) and \(3, 3\)"),
        ((NOISY, NOISY, [1]), "prior: expected 2 entries"),
        ((NOISY, NOISY, [1, 1]), "prior is not normalised"),
    ],
)
def test_bad_arguments_are_refused_by_name(arguments, message):
    with pytest.raises(InputError, match=message):
        theory.deficiency(*arguments)


def test_a_degraded_channel_has_a_witness_and_no_deficiency(joints):
    rng = np.random.default_rng(0)
    for p in joints:
        decoder = problem(p)[0]
        channel = rng.dirichlet(np.full(len(decoder), 0.2), size=4) @ decoder
        answer = theory.input_degraded(decoder, channel, tolerance=1e-9)
        assert answer
        assert answer.encoder.min() >= 0
        assert answer.encoder @ decoder == approx(channel, abs=1e-9)
        assert theory.deficiency(decoder, channel, np.full(4, 0.25)).value == approx(0, abs=1e-8)


def test_either_answer_carries_its_proof(joints):
    for p in joints:
        decoder, channel, _ = problem(p)
        if answer := theory.input_degraded(decoder, channel):
            assert answer.encoder @ decoder == approx(channel, abs=1e-6)
        else:
            assert channel[answer.symbol] @ answer.payoff > (decoder @ answer.payoff).max()


def test_the_order_is_of_inputs_and_has_a_direction():
    assert theory.input_degraded(np.eye(2), NOISY)
    assert not theory.input_degraded(NOISY, np.eye(2))
    assert not theory.input_degraded([[1, 0]], [[0, 1]])
    # A constant channel is output-degraded from any other, but this one's row is outside the hull.
    assert not theory.input_degraded(NOISY, [[0.9, 0.1], [0.9, 0.1]])


def test_the_tolerance_decides_a_row_just_outside_the_hull():
    channel = [FAIR, [0.8 + 1e-10, 0.2 - 1e-10]]
    assert theory.input_degraded(NOISY, channel)
    assert theory.input_degraded(NOISY, channel, tolerance=1e-12).symbol == 1


def test_a_row_too_near_to_decide_raises():
    with pytest.raises(theory.NotCertifiedError, match="row 0"):
        theory.input_degraded(NOISY, [[0.8 + 1e-14, 0.2 - 1e-14]], tolerance=1e-16)
