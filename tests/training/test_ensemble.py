"""Tables from training to the export, with the settings that suit them."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import vdb_tf
from vdb_tf import data
from vdb_tf.data.columns import MISSING, Column
from vdb_tf.data.splitting import folds_of
from vdb_tf.errors import InputError
from vdb_tf.model.table_encoding import TableEncoding
from vdb_tf.training import defaults, folds
from vdb_tf.training.building import Blueprint
from vdb_tf.training.search import Search


def patients(count, seed):
    """With the true chance of each outcome. It turns on a number, a category and whether a value is missing."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"Age (years)": random.normal(50, 10, count), "ward": random.choice(list("ABC"), count)})
    frame = frame.assign(noise=random.normal(size=count), dose=random.random(count))
    frame.loc[random.random(count) < 0.3, "dose"] = np.nan
    logits = (frame["Age (years)"] - 50) / 10 + 1.5 * (frame.ward == "B") - 2 * frame.dose.isna()
    chance = 1 / (1 + np.exp(-logits))
    return frame.assign(outcome=np.where(random.random(count) < chance, "ill", "well")), chance


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("table") / "run"
    return vdb_tf.train(vdb_tf.Settings(target="outcome"), dataset=patients(600, 0)[0], checkpoint_dir=folder)


def test_the_defaults_find_the_true_chances_and_the_sets_cover(run):
    new, chance = patients(2000, 1)
    answers = vdb_tf.predict(run.path, new.iloc[:, ::-1].set_axis(new.index + 5), coverage=0.9)
    assert np.abs(answers.probabilities.map(lambda each: each["ill"]).to_numpy() - chance).mean() < 0.06
    covered = np.mean([truth in classes for truth, classes in zip(new.outcome, answers.classes, strict=True)])
    assert 0.84 < covered < 0.96 and answers.index[0] == 5
    assert run.metrics["linear_test_log_loss_bits"] == pytest.approx(run.metrics["test_log_loss_bits"], abs=0.04)
    assert run.metrics["constant_test_log_loss_bits"] == pytest.approx(run.metrics["test_label_entropy_bits"], abs=0.01)


def test_the_same_call_finds_the_run_finished_and_the_search_had_its_weights(run):
    settings = vdb_tf.settings_for({"dataset": run.settings.dataset, "target": "outcome"})
    assert settings.open == ("beta", "epochs")
    before = run.model_path.stat().st_mtime_ns
    assert vdb_tf.train(settings, checkpoint_dir=run.path).model_path.stat().st_mtime_ns == before
    best = Search(Blueprint(settings.with_values({"beta": run.settings.beta})), data.load_for(settings)).best()
    for found, saved in zip(best.weights, vdb_tf.load_model(run.model_path).get_weights(), strict=True):
        np.testing.assert_allclose(found, saved, atol=1e-5)


def test_a_new_process_loads_the_model(run):
    subprocess.run([sys.executable, "-c", f"import vdb_tf; vdb_tf.load_model({str(run.model_path)!r})"], check=True)


def test_the_export_takes_columns_by_name(run, tmp_path):
    new = patients(6, 2)[0].assign(ward=["A", " B", "C", "new", "", "NA"])
    version = vdb_tf.export_model(run.path, tmp_path, coverage=0.9)
    inputs = json.loads((version / "assets.extra/columns.json").read_text())
    request = {each["input"]: tf.constant(new[each["column"]].tolist(), each["dtype"]) for each in inputs}
    assert list(request) == ["Age__years_", "ward", "noise", "dose"]
    served = tf.saved_model.load(str(version)).signatures["serving_default"](**request)
    expected = vdb_tf.predict(run.path, new, coverage=0.9)
    np.testing.assert_allclose(served["probabilities"], pd.DataFrame(expected.probabilities.tolist()), atol=1e-5)
    assert served["in_set"].numpy().sum(axis=1).tolist() == expected.classes.map(len).tolist()


def test_evaluate_leaves_out_trained_rows_and_reports_coverage(run, tmp_path):
    pd.concat([patients(600, 0)[0], patients(300, 3)[0]]).to_csv(grown := tmp_path / "grown.csv", index=False)
    scores = vdb_tf.evaluate(run.path, dataset=str(grown), output_dir=tmp_path / "report")
    assert scores["test_examples"] == 420 and 0.85 < scores["test_coverage"] < 0.95
    assert (tmp_path / "report/reliability.png").exists() and (tmp_path / "report/error_by_share.png").exists()


def test_flags_are_obeyed_and_a_stopped_regression_resumes_to_the_same_weights(tmp_path):
    frame = patients(200, 0)[0]
    frame.assign(cost=1000 + 30 * frame["Age (years)"] + 20 * frame.noise.shift(1, fill_value=0)).to_csv(
        tmp_path / "t.csv"
    )
    given = {"dataset": str(tmp_path / "t.csv"), "target": "cost", "beta": 0.02, "epochs": 8, "num_samples": 2}

    def stop(progress):
        if progress.row and progress.row["epoch"] == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        vdb_tf.train(vdb_tf.settings_for(given), checkpoint_dir=tmp_path / "run", on_progress=stop)
    resumed = vdb_tf.train(vdb_tf.settings_for(given), checkpoint_dir=tmp_path / "run")
    assert (resumed.settings.beta, len(resumed.history)) == (0.02, 8) and resumed.metrics["test_r2"] > 0.9
    unbroken = Search(Blueprint(resumed.settings), data.load_for(resumed.settings)).best()
    for expected, saved in zip(unbroken.weights, vdb_tf.load_model(resumed.model_path).get_weights(), strict=True):
        np.testing.assert_allclose(saved, expected, atol=1e-5)
    answers = vdb_tf.predict(resumed.path, tmp_path / "t.csv", coverage=0.9)
    assert 0.75 < pd.read_csv(tmp_path / "t.csv").cost.between(answers.lower, answers.upper).mean() < 1


def test_no_member_is_taught_its_own_fold():
    examples = data.Split(np.random.default_rng(0).normal(size=(90, 3)).astype("float32"), np.arange(90) % 2)
    dataset = data.Dataset("noise", "", examples, examples, ("a", "b"))
    settings = defaults.suited_to(vdb_tf.Settings(), dataset)
    (rows,) = folds.FoldTrainer(Blueprint(settings).build(dataset, "float32"), examples, settings)._plan()
    taught = folds_of(examples, 5)[rows].reshape(3, -1, 5, 32)
    assert [set(taught[:, :, fold].ravel()) for fold in range(5)] == [set(range(5)) - {fold} for fold in range(5)]


def test_the_encoding_centres_what_it_knows():
    columns = [Column("size", 0), Column("colour", 1, "category", ("blue", "red"))]
    encoding = TableEncoding.fitted(np.float32([[1, 0], [3, 0], [MISSING, 0], [MISSING, 1]]), columns)
    np.testing.assert_allclose(encoding(np.float32([[4, 1], [MISSING, -1]])), [[2, -1, -1.5, 1.5], [0, 1, -1.5, -0.5]])


def test_a_run_begun_as_an_mlp_is_found_by_the_same_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("v.npz", x=np.random.default_rng(0).normal(size=(40, 3)), y=np.arange(40) % 2)
    earlier = vdb_tf.settings_for({"dataset": "v.npz", "network": "mlp", "recipe": "augmented"})
    dataset = data.load_for(earlier)
    vdb_tf.Run(f"runs/{earlier.folder_name(dataset.fingerprint)}").begin(earlier, dataset.describe(), "CPU")
    assert vdb_tf.settings_for({"dataset": "v.npz"}) == earlier
    with pytest.raises(InputError, match="freeze_backbone: expected it to be left out"):
        vdb_tf.settings_for({"dataset": "v.npz", "freeze_backbone": True})
