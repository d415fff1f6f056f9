import numpy as np
import pytest

from vdb_tf import Settings, data
from vdb_tf.errors import InputError

X = np.random.default_rng(0).normal(size=(100, 3)).astype(np.float32)
ROWS = np.arange(100)
HEIGHTS = X[:, 0].astype(np.float64) / 3


@pytest.fixture
def saved(tmp_path):
    def saved(y, x=X, **arrays):
        np.savez(path := tmp_path / "data.npz", x_train=x, y_train=y, **arrays)
        return str(path)

    return saved


@pytest.mark.parametrize("outputs", [1, 2])
def test_real_targets_stay_with_their_rows_and_are_held_out_by_content(saved, outputs):
    y = HEIGHTS if outputs == 1 else X[:, :2].astype(np.float64) / 3
    dataset = data.load_for(Settings(saved(y), task="regression", validation_fraction=0.25))
    assert (dataset.task, dataset.class_names, dataset.describe()["output_dim"]) == ("regression", (), outputs)
    assert [len(split) for split in dataset.splits.values()] == [60, 20, 20]
    for split in dataset.splits.values():
        np.testing.assert_array_equal(split.labels, split.images[:, :outputs].astype(np.float64) / 3, strict=True)
    assert data.load(saved(y[::-1], X[::-1]), task=None, validation_fraction=0.25).fingerprint == dataset.fingerprint
    assert data.load(saved(y + 1e-3), task=None, validation_fraction=0.25).fingerprint != dataset.fingerprint


@pytest.mark.parametrize("y", [ROWS % 3, ROWS % 3 * 10.0, ROWS // 2, np.eye(3)[ROWS % 3], np.array(["a", "b"] * 50)])
def test_what_is_plainly_a_class(saved, y):
    assert data.load(saved(y), task=None).task == "classification"


@pytest.mark.parametrize(
    "y", [0.2 + ROWS % 2 / 2, np.round(1000 * HEIGHTS), np.stack([ROWS / 100, 1 - ROWS / 100], axis=1), X > 0 * X]
)
def test_what_is_not_plain_asks_for_the_task(saved, y):
    with pytest.raises(InputError, match="--task"):
        data.load(saved(y * 1), task=None)
    assert data.load(saved(y), task="regression").task == "regression"


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"y": np.where(ROWS == 7, np.nan, HEIGHTS)}, "finite targets, received nan in row 7"),
        ({"y": ROWS.astype(str)}, "expected numbers"),
        ({"y": HEIGHTS, "x_test": X + 1, "y_test": X}, "expected 1 targets in a row"),
    ],
)
def test_bad_targets_are_refused(saved, arrays, cause):
    with pytest.raises(InputError, match=cause):
        data.load(saved(**arrays), task="regression")


def test_only_arrays_have_real_targets(tmp_path):
    for name in (tmp_path, "mnist_sample"):
        with pytest.raises(InputError, match=f"--task=regression, received {name}"):
            data.load(name, task="regression")
    with pytest.raises(InputError, match="task: expected one of"):
        data.load("mnist_sample", task="ranking")


def test_an_autoencoder_ignores_real_targets(saved):
    assert len(data.load(saved(HEIGHTS), task="reconstruction").test) == 20
