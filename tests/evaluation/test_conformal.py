import numpy as np
import pytest

from vdb_tf.errors import InputError
from vdb_tf.evaluation import conformal


def test_a_new_example_is_covered_as_often_as_was_asked():
    """Whichever of 20 misfits is the new one, the other 19 set the threshold: 18 of the 20 are then within it."""
    misfits = np.random.default_rng(0).exponential(size=20)
    assert sum(misfits[new] <= conformal.threshold(np.delete(misfits, new), 0.9) for new in range(20)) == 18


def test_too_few_examples_are_refused():
    assert conformal.threshold(np.arange(9), 0.9) == 8
    with pytest.raises(InputError, match=r"at most 0\.888, since 8"):
        conformal.threshold(np.arange(8), 0.9)


def test_each_half_gets_the_threshold_of_the_other():
    thresholds = conformal.crossed_thresholds(np.array([1, 2, 3, 10, 20, 30]), np.array([0, 0, 0, 1, 1, 1]), 0.5)
    assert thresholds.tolist() == [20, 20, 20, 2, 2, 2]


def test_the_surest_are_answered_first():
    curve = conformal.error_by_share(np.array([0.9, 0.1, 0.5, 0.2]), np.array([1, 0, 1, 0]))
    assert curve == {"share": [0.25, 0.5, 0.75, 1], "error": [0, 0, 1 / 3, 0.5]}
