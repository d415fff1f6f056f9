import json
import subprocess
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from pytest import approx

from vdb_tf.cli import main

TABLE = Path(__file__).parents[2] / "testdata/theory/screening.csv"
SCREENING = [f"--input={TABLE}", "--target=disease", "--sources=swab,scan", "--weights=patients"]


def lines(capsys):
    return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]


def test_a_table_of_counts(capsys, tmp_path):
    """The table is the reference case `bsc_vs_erasure`, on which the two decompositions differ."""
    assert main.run("decompose", [*SCREENING, f"--json={tmp_path / 'new/result.json'}"]) == 0
    assert {"unique to swab 0.139036 0.107006", "synergy 0.126466 0.158496"} <= set(lines(capsys))
    [result] = json.loads((tmp_path / "new/result.json").read_text())
    assert (result["units"], result["sources"], result["total_weight"]) == ("bits", ["swab", "scan"], 400)
    assert result["broja"]["shared"] == approx(0.3919684539, abs=1e-6)
    assert result["deficiency"]["delta_z"] == approx(0.0760015467, abs=1e-6)


def test_a_piped_table_counts_whole_and_piped_json_is_nothing_else():
    table = "y,x,z\n" + "0,0,0\n1,1,0\n" * 700 + "0,1,1\n1,0,1\n" * 700
    flags = ["--input=/dev/stdin", "--target=y", "--sources=x,z", "--json=/dev/stdout"]
    script = Path(__file__).parents[2] / "bin/decompose.py"
    piped = subprocess.run([sys.executable, script, *flags], input=table, capture_output=True, text=True, check=True)
    [result] = json.loads(piped.stdout)
    assert (result["total_weight"], result["broja"]["synergy"]) == (2800, approx(1, abs=1e-6))
    assert "synergy" in piped.stderr


@pytest.mark.parametrize("bins", ["2", "x:2,z:2"])
def test_measurements_need_bins(vdb, tmp_path, bins):
    """y is the XOR of two signs."""
    values = [(a * size, b * (size + 0.1)) for size in np.arange(10) + 0.25 for a in (-1, 1) for b in (-1, 1)]
    rows = [f"{int(x * z > 0)},{x + i / 1000:.4f},{z + i / 1000:.4f}\n" for i, (x, z) in enumerate(values)]
    (tmp_path / "signs.csv").write_text("y,x,z\n" + "".join(rows))
    flags = ["--input", tmp_path / "signs.csv", "--target=y", "--sources=x,z"]
    code, out, err = vdb("decompose", *flags)
    assert (code, out, "--bins" in err) == (2, "", True)
    assert "synergy 1.000000 1.000000" in " ".join(vdb("decompose", *flags, f"--bins={bins}")[1].split())


@pytest.mark.parametrize("kind", ["png", "pdf", "svg"])
def test_a_figure_replaces_its_own_kind_but_not_a_users_plot(vdb, tmp_path, kind):
    path = tmp_path / f"bars.{kind}"
    assert [vdb("decompose", *SCREENING, "--figure", path)[0] for _ in range(2)] == [0, 0]
    Figure().savefig(path)
    assert vdb("decompose", *SCREENING, "--figure", path)[0] == 2


def test_the_papers_examples(capsys):
    assert main.run("decompose", ["--example"]) == 0
    unique = [line.split()[-2] for line in lines(capsys) if line.startswith("unique to X")]
    assert unique == ["0.166667", "0.000000", "0.000000", "1.000000"]


def test_an_array(capsys, tmp_path):
    np.save(tmp_path / "and.npy", np.array([[[1, 1], [1, 0]], [[0, 0], [0, 1]]]) / 4)
    assert main.run("decompose", [f"--input={tmp_path / 'and.npy'}"]) == 0
    assert "shared 0.311278 0.311278" in lines(capsys)


def test_symbols_that_look_like_slips_get_a_warning(capsys, tmp_path):
    (tmp_path / "slips.csv").write_text("y,x,z\nyes,0,a\nYes.,0,b\nno,1,a\n")
    assert main.run("decompose", [f"--input={tmp_path / 'slips.csv'}", "--target=y", "--sources=x,z"]) == 0
    assert capsys.readouterr().err == "warning: in column 'y', 'Yes.' and 'yes' count as different symbols\n"


def test_names_stay_text_in_the_terminal_and_in_figures(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("$_$.csv").write_text("[/b]:cat:,$\\oops$,$1_$2\n0,0,0\n1,1,0\n")
    arguments = ["--input=$_$.csv", "--target=[/b]:cat:", "--sources=$\\oops$,$1_$2"]
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        assert main.run("decompose", [*arguments, "--figure=bars.svg", "--curves=curves.svg"]) == 0
    assert "Bits about [/b]:cat: BROJA (Eq. 8) Deficiency (Prop. 10)" in lines(capsys)
    assert ">unique to $\\oops$<" in Path("bars.svg").read_text(encoding="utf-8")
    assert ">[/b]:cat: from $\\oops$<" in Path("curves.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ([], 2, "received neither"),
        ([*SCREENING, "--example"], 2, "received both"),
        (SCREENING[:2], 2, "--sources=X,Z"),
        (["--example", "--target=y"], 2, "--target names a column"),
        (["--example", "--figure=bars.docx"], 2, ".png"),
        (["--example", "--json=."], 2, "received the folder"),
        (["--input=joint.npy", "--json=./joint.npy"], 2, "--input and --json: expected different files"),
        ([*SCREENING, "--bins=few"], 2, "--bins: expected a number"),
        ([*SCREENING, "--bins=1"], 2, "from 2 to 256"),
        ([*SCREENING, "--bins=age:3"], 2, "one of disease, swab, scan"),
        (["--example", "--json=~no such user/out.json"], 1, "no user's"),
        (["--input=absent.npy"], 1, "absent.npy"),
        ([*SCREENING, "--tolerance=1e-15"], 1, "could not be certified"),
    ],
)
def test_a_failure_is_one_line_and_no_result(capsys, tmp_path, monkeypatch, arguments, code, message):
    monkeypatch.chdir(tmp_path)
    assert main.run("decompose", arguments) == code
    printed = capsys.readouterr()
    [line] = printed.err.splitlines()
    assert message in line
    assert not printed.out
