"""send and receive, and the stored file of format 1."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import vdb_tf
from vdb_tf import coding, data


@pytest.fixture(scope="module")
def small_run(stored):
    return stored.parent / "format_1" / "run"


@pytest.fixture
def code(vdb, small_run, digits, tmp_path, monkeypatch):
    """Runs send or receive in a folder that holds `in.npz`."""
    monkeypatch.chdir(tmp_path)
    np.savez("in.npz", x_test=digits.test.images)
    return lambda name, source, target, folder=small_run: vdb(
        name, "--checkpoint_dir", folder, "--input", source, "--output", target
    )


def test_a_file_of_version_1_decodes_with_other_instructions_and_threads(stored, small_run, other_kernels):
    script = (
        "import sys, vdb_tf.coding; model = vdb_tf.load_model(sys.argv[1]);"
        "sys.stdout.buffer.write(vdb_tf.coding.receive(model, open('digits.vdbs', 'rb').read()))"
    )
    command = [sys.executable, "-c", script, small_run / "model.keras"]
    done = subprocess.run(command, cwd=stored, env=other_kernels, capture_output=True)
    assert done.stdout == np.load(stored / "digits_z.npy").tobytes(), done.stderr


def test_the_stored_file_holds_samples_of_its_digits(stored, small_run):
    model = vdb_tf.load_model(small_run / "model.keras")
    z = coding.receive(model, (stored / "digits.vdbs").read_bytes())
    posterior = model.encode(data.load("mnist_sample").test.images)
    assert np.std((z - posterior.mean()) / posterior.stddev()) == pytest.approx(1, abs=0.05)


def test_the_papers_network_at_a_high_rate(code, sample_run, digits):
    np.savez("few.npz", x_test=digits.test.images[::20])
    status, out, _ = code("send", "few.npz", "z.vdbs", sample_run)
    assert (status, "bytes for 5 inputs" in out) == (0, True)
    assert code("receive", "z.vdbs", "answers.jsonl", sample_run)[0] == 0
    received, predicted = pd.read_json("answers.jsonl", lines=True), vdb_tf.predict(sample_run, "few.npz")
    assert predicted["rate_bits"].min() > 200
    assert list(received) == list(predicted)
    assert received["label"].tolist() == predicted["label"].tolist()
    assert received["probability"].tolist() == pytest.approx(predicted["probability"].tolist(), abs=0.05)
    assert received["file"].tolist() == [f"z.vdbs[{row}]" for row in range(5)]


def test_only_earlier_results_are_written_over(code, tmp_path):
    (tmp_path / "notes.csv").write_text("mine")
    for _ in range(2):
        assert code("send", "in.npz", "z.vdbs")[0] == code("receive", "z.vdbs", "answers.csv")[0] == 0
    assert pd.read_csv("answers.csv")["rate_bits"].tolist() == [8 * (tmp_path / "z.vdbs").stat().st_size / 100] * 100
    for arguments in (
        ("send", "in.npz", "notes.csv"),
        ("send", "in.npz", "in.npz"),
        ("receive", "z.vdbs", "notes.csv"),
    ):
        status, _, err = code(*arguments)
        assert (status, "output: expected" in err) == (2, True)
    assert (tmp_path / "notes.csv").read_text() == "mine"


def test_another_run_or_another_kind_of_file_gives_no_table(code, stored, sample_run, tmp_path):
    assert "wrong model" in code("receive", stored / "digits.vdbs", "answers.csv", sample_run)[2]
    assert "expected a file from send" in code("receive", stored / "digits.vdbz", "answers.csv")[2]
    assert not (tmp_path / "answers.csv").exists()
