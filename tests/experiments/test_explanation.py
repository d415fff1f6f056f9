"""explain, on a discrete table whose information `vdb_tf.theory` knows, and on a regression."""

import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import vdb_tf
from vdb_tf import coding, theory
from vdb_tf.cli import main
from vdb_tf.experiments import explanation
from vdb_tf.theory.information import entropy, mutual_information

FLIPPED = 0.05


@pytest.fixture(scope="module", autouse=True)
def shorter():
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"BETAS": np.geomspace(0.01, 2, 12), "FIRST_STEPS": 400, "STEPS": 200}.items():
            patch.setattr(explanation, name, value)
        yield


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The target is whether `a` and `b`'s parity differ, but for a few flips. So `b` has one bit to spare."""
    folder, random, rows = tmp_path_factory.mktemp("explain"), np.random.default_rng(0), 5000
    a, b = random.integers(2, size=rows), random.integers(4, size=rows)
    table = {"noise $1$": random.normal(size=rows), "a": a == 1, "b": np.array(list("pqrs"))[b]}
    table |= {"colour": random.choice(["red", "blue", None], rows), "y": (a ^ b ^ (random.random(rows) < FLIPPED)) & 1}
    pd.DataFrame(table).to_csv(folder / "table.csv", index=False)
    run = f"--checkpoint_dir={folder / 'run'}"
    flags = [f"--dataset={folder / 'table.csv'}", "--target=y", "--beta=0.01", "--epochs=1", "--batch_size=200"]
    assert main.run("train", [*flags, run]) == 0
    assert main.run("explain", [run, f"--output_dir={folder}"]) == 0
    return folder


@pytest.fixture(scope="module")
def found(folder):
    return json.loads((folder / "explanation.json").read_text())


@pytest.fixture(scope="module")
def joint():
    """p[y, a, b]"""
    joint = np.zeros((2, 2, 4))
    for y, a, b in itertools.product(*map(range, joint.shape)):
        joint[y, a, b] = (1 - FLIPPED if y == (a ^ b) & 1 else FLIPPED) / 8
    return joint


def test_it_finds_two_columns_that_matter_only_together(found, joint):
    assert mutual_information(joint.sum(axis=1)) == mutual_information(joint.sum(axis=2)) == pytest.approx(0)
    assert found["bits"] == pytest.approx({"noise $1$": 0, "a": 1, "b": 1, "colour": 0}, abs=0.07)
    assert found["test_log_loss_bits"] == pytest.approx(entropy(joint) - entropy(joint.sum(axis=0)), abs=0.06)


def test_the_path_ends_with_nothing_and_never_beats_the_information_bottleneck(found, joint):
    curve = theory.ib_curve(joint.reshape(2, -1))
    for step in found["path"]:  # Of two columns that matter only together, the lesser sets the limit.
        most = curve.at(min(step["bits"]["a"], step["bits"]["b"]))
        assert 1 - step["test_log_loss_bits"] < most + 0.06
    assert found["path"][-1]["total_bits"] < 0.01
    assert found["path"][-1]["test_log_loss_bits"] == pytest.approx(1, abs=0.02)


def test_a_regression_on_vectors():
    random = np.random.default_rng(0)
    x = random.normal(size=(2, 2000, 3)).astype("float32")
    y = 1000 * (x[..., 1:2] + 0.5 * random.normal(size=(2, 2000, 1)))
    examples = vdb_tf.data.Dataset("line", "made up", *map(vdb_tf.data.Split, x, y, strict=True), (), task="regression")
    found = explanation.explain_table(examples)
    assert max(found["bits"]["x[0]"], found["bits"]["x[2]"]) < 0.1
    assert found["path"][-1]["test_log_loss_bits"] - found["test_log_loss_bits"] == pytest.approx(
        np.log2(5) / 2, abs=0.12
    )
    assert found["bits"]["x[1]"] > np.log2(5) / 2


def test_it_refuses_images_and_other_peoples_files(vdb, folder, tmp_path):
    status, _, err = vdb("explain", "--checkpoint_dir", Path(__file__).parents[2] / "testdata/format_2/run")
    assert (status, "expected a run on a table" in err) == (2, True)
    (tmp_path / "explanation.json").write_text("{}")
    status, _, err = vdb("explain", "--checkpoint_dir", folder / "run", "--output_dir", tmp_path)
    assert (status, "holds something else" in err, (tmp_path / "explanation.json").read_text()) == (2, True, "{}")
    assert explanation.checked_folder(folder) == folder


def test_a_tables_rows_are_sent_by_their_columns_names(folder, tmp_path):
    table = pd.read_csv(folder / "table.csv", nrows=3)
    for name, columns in (("a", table.columns), ("b", table.columns[::-1])):
        table[columns].to_csv(tmp_path / f"{name}.csv", index=False)
        coding.send_file(folder / "run", tmp_path / f"{name}.csv", tmp_path / f"{name}.vdbs")
    assert (tmp_path / "a.vdbs").read_bytes() == (tmp_path / "b.vdbs").read_bytes()
    assert len(coding.receive_file(folder / "run", tmp_path / "a.vdbs")) == 3
