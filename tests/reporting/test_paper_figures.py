import numpy as np
import pandas as pd

from vdb_tf.reporting import paper_figures


def scores(rate, j):
    """Training scores that are 1 above the test scores, so that a swap of the two shows."""
    test = {"rate_bits": rate, "j_at_m_bits": j, "accuracy": 0.9}
    return {
        f"{split}_{name}": value + (split == "train") for name, value in test.items() for split in ("train", "test")
    }


def test_figure_2_draws_the_mean_and_the_spread_over_seeds():
    runs = [(1e-5, 80, 3.0), (1e-5, 100, 3.2), (1e-1, 4, 2.0), (1e-1, 6, 2.0)]
    table = pd.DataFrame({"num_samples": 3, "beta": beta, **scores(rate, j)} for beta, rate, j in runs)
    (axes,) = paper_figures.effect_of_beta(table, "", panels="b").axes
    (test, _, (bars,)), (train, _, _) = axes.containers
    np.testing.assert_allclose(test.get_xydata(), [[90, 3.1], [5, 2]])
    np.testing.assert_allclose(train.get_xydata(), [[91, 4.1], [6, 3]])
    np.testing.assert_allclose([top - bottom for (_, bottom), (_, top) in bars.get_segments()], [0.2 * np.sqrt(2), 0])


def test_figure_3_draws_the_mean_path_from_dark_to_light():
    epochs = [(1, 900, 2.0), (2, 90, 3.0), (3, 9, 3.1), (1, 1100, 2.2), (2, 110, 3.0), (3, 11, 3.3)]
    table = pd.DataFrame({"num_samples": 6, "beta": 1e-3, "epoch": n, **scores(rate, j)} for n, rate, j in epochs)
    _, train, empty, test, _ = paper_figures.training_paths(table, (1e-1, 1e-3), "").axes
    (points,) = test.collections
    np.testing.assert_allclose(points.get_offsets(), [[1000, 2.1], [100, 3], [10, 3.2]])
    np.testing.assert_allclose(train.collections[0].get_offsets(), points.get_offsets() + 1)
    assert np.all(np.diff(points.to_rgba(points.get_array())[:, :3].sum(axis=1)) > 0)
    assert [text.get_text() for text in empty.texts] == ["not run"]
