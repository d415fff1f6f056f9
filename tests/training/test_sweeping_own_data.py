"""Sweeps over a table and a frozen backbone. They run in this process: the workers have tests of their own."""

import keras
import numpy as np
import pandas as pd
import pytest

import vdb_tf
from vdb_tf.errors import InputError
from vdb_tf.experiments import sweep
from vdb_tf.runs.records import read_records


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sweep, "scout", lambda function, *arguments: function(*arguments))
    monkeypatch.setattr(sweep.pools, "locally", lambda tasks, *_: ((name, task()) for name, task in tasks.items()))
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 4)), columns=["size", "noise", "one", "two"])
    frame = frame.assign(y=np.where(np.arange(100) % 2, "big", "small"), size=frame["size"] + np.arange(100) % 2 * 8)
    frame.to_csv("table.csv", index=False)
    return frame


def test_a_frozen_backbone_from_a_file_is_swept_over_a_table(vdb, table):
    backbone = keras.Sequential([keras.Input((2,)), keras.layers.Dense(3), keras.layers.Dropout(0.5)])
    backbone.set_weights([kernel := np.float32([[1, 0, 1], [0, 1, -1]]), np.zeros(3)])
    backbone.save("own.keras")
    flags = ["--dataset=table.csv", "--target=y", "--ignore=one,two", "--network=own.keras", "--freeze_backbone"]
    flags += ["--beta=0.02", "--epochs=8", "--results_dir=results"]
    code, _, errors = vdb("sweep", *flags)
    assert (code, errors) == (0, "")
    (record,) = read_records("results")
    assert (record.settings.beta, record.settings.freeze_backbone, record.metrics["test_accuracy"]) == (0.02, True, 1)
    assert "1 finished, 0 to do" in vdb("sweep", *flags)[1]
    run = vdb_tf.Run(f"runs/{record.run_id}")
    assert any(np.array_equal(weight, kernel) for weight in vdb_tf.load_model(run.model_path).get_weights())
    assert vdb_tf.predict(run.path, table[["noise", "size"]])["class_name"].tolist() == table.y.tolist()


def test_jobs_share_a_choice_unless_their_schedule_differs_or_their_beta_is_auto(monkeypatch):
    def choices(blueprint, dataset, frozen):
        found = {"beta": 0.1 + blueprint.settings.seed, "epochs": blueprint.settings.epochs // 100}
        return {name: found[name] for name in blueprint.settings.open}

    monkeypatch.setattr("vdb_tf.training.search.choices", choices)
    axes = {"dataset": ["table.csv"], "target": ["y"], "seed": [1]}
    jobs = vdb_tf.jobs_over(axes | {"schedule": ["oneshot", "sequential"], "beta": [0.5, "auto"]})
    assert [(job.settings.epochs, job.settings.beta) for job in jobs] == [(4, 0.5), (4, 1.1), (12, 0.5), (12, 1.1)]
    assert [job.settings.beta for job in vdb_tf.jobs_over(axes)] == [0.1]


def test_the_papers_settings_need_no_look_at_the_data_unless_something_is_left_to_choose(monkeypatch):
    monkeypatch.setattr(sweep, "scout", lambda *arguments: [])
    axes = {"dataset": ["mnist_sample", "cifar10"], "recipe": ["fast"], "objective": ["vib", "deterministic"]}
    assert [job.settings for job in vdb_tf.jobs_over(axes)] == [vdb_tf.settings_for(each) for each in sweep.grid(axes)]
    for left in ({"beta": ["auto"]}, {"network": ["ensemble"]}, {"network": ["own.keras"]}):
        assert vdb_tf.jobs_over(axes | left) == []


@pytest.mark.parametrize(("axes", "cause"), [({"dataset": "table.csv"}, "a list of values"), ({"beta": [-1]}, "beta")])
def test_bad_axes_are_refused_before_the_data_is_read(axes, cause, monkeypatch):
    monkeypatch.setattr(sweep, "scout", pytest.fail)
    with pytest.raises(InputError, match=cause):
        vdb_tf.jobs_over(axes)
