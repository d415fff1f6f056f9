"""What docs/reproduction.md says, worked out again from the committed records."""

import itertools
import runpy
from pathlib import Path

import numpy as np
import pytest

from vdb_tf.experiments import paper
from vdb_tf.experiments.pooling import pools
from vdb_tf.experiments.reproduction import draw
from vdb_tf.reporting.robustness import mean_of, ratios
from vdb_tf.runs.records import read_records

ROOT = Path(__file__).parents[2]
PAGE = " ".join((ROOT / "docs/reproduction.md").read_text(encoding="utf-8").split())
RECORDS = read_records(ROOT / "results")
POOLS = {name: pools(experiment, RECORDS)[0] for name, experiment in paper.experiments().items()}
BETAS, CONTROL = paper.FIGURE_3_BETAS, "deterministic (control)"
PAIR = "oneshot/M6", "VIB loss/M6 (control)"


def runs(beta, latent_dim=256):
    """For each M."""
    return [POOLS["table1"][{"beta": beta, "latent_dim": latent_dim, "num_samples": m}][0] for m in paper.SAMPLES]


def scores(name, *betas, latent_dim=256):
    """[β, M]"""
    return np.array([[run.metrics[name] for run in runs(beta, latent_dim)] for beta in betas])


def histories(name, *betas):
    """[run, epoch]"""
    return np.array([run.history[name] for beta in betas for run in runs(beta)])


def cell(table, beta, strategy):
    """For each seed."""
    return POOLS[table][paper.robustness_cell(beta, strategy)]


def report(table, beta, strategy):
    return mean_of([run.corruptions for run in cell(table, beta, strategy)])


def gain(table, beta, strategy):
    """In points of mCE, over the baseline."""
    return 100 - ratios(report(table, beta, strategy), report(table, beta, paper.BASELINE))["mce"]


def median_errors(seeds):
    """For each corruption."""
    return np.median([list(run.corruptions["errors"].values()) for run in seeds], axis=0)


def last_ten_errors(run):
    return 100 * (1 - np.array(run.history["test_accuracy"][-10:]))


def listed(values):
    return "{:.0f}, {:.0f} and {:.0f}".format(*values).replace("-", "−")


@pytest.mark.parametrize("name", ["table1", "table2", "table3"])
def test_the_committed_tables_are_those_of_the_records(name, tmp_path):
    for path in draw(name, RECORDS, tmp_path)[1]:
        assert path.read_bytes() == (ROOT / "results" / path.name).read_bytes()


def test_the_pages_hold_the_current_tables():
    script = runpy.run_path(ROOT / "docs/insert_tables.py")
    for path in script["PAGES"]:
        assert script["renewed"](page := path.read_text(encoding="utf-8")) == page
    assert all(f"<!-- {name} -->" in PAGE for name in ("table1", "table2", "table3", "clusters"))


def test_the_evidence():
    counts = [len(cell("table2", 1e-5, strategy)) for strategy in paper.STRATEGIES]
    assert counts == [4, 3, 4, 3, 4, 3]
    assert sum(record.settings.seed > 0 for record in RECORDS) == sum(counts) - len(counts)
    assert f"the {len(RECORDS)} runs in `results/records`" in PAGE
    assert "except in Table II at β = 1e-5, where every cell has three or four" in PAGE
    assert f"from {len(POOLS['table3'])} of Table III's 12 cells" in PAGE


def test_accuracy():
    wide, narrow = 100 * scores("test_accuracy", *BETAS), 100 * scores("test_accuracy", 1e-3, 1e-5, latent_dim=2)
    assert f"every M is within {np.abs(wide - wide[:, :1]).max():.2f} points of M = 1" in PAGE
    printed = np.array([paper.TABLE_1[beta, 2] for beta in (1e-3, 1e-5)])
    theirs, ours = printed[:, 1:] - printed[:, :1], narrow - narrow[:, :1]
    assert f"gains {theirs.min():.1f} to {theirs.max():.1f} points, and we gain at most {ours.max():.2f}" in PAGE


def test_rate():
    rate, bound = (row[0] - row[-1] for (row,) in (scores("test_rate_bits", 1e-5), scores("test_izy_bits", 1e-5)))
    assert f"by {rate:.0f} bits**, for a bound on I(Z;Y) that is {bound:.3f} bits lower" in PAGE
    assert (np.diff(scores("test_rate_bits", *BETAS)) < 0).all()
    narrow = scores("test_rate_bits", 1e-3, 1e-5, latent_dim=2)
    assert np.abs(narrow / narrow[:, :1] - 1).max() < 0.02


def test_the_gap_between_train_and_test():
    (at_m,), (at_l,) = (scores(f"train_{j}", 1e-3) - scores(f"test_{j}", 1e-3) for j in ("j_at_m_bits", "j_bits"))
    assert f"falls from {at_m[0]:.3f} bits for M = 1 to {at_m[-1]:.3f} for M = 12" in PAGE
    assert f"for both, it is {at_l[0]:.3f} and {at_l[-1]:.3f}" in PAGE


def test_fitting_and_compressing():
    fit, rate = (histories(name, 1e-3, 1e-5, 1e-7) for name in ("test_j_at_m_bits", "test_rate_bits"))
    short, fall = np.ceil(100 * (fit.max(axis=1) - fit[:, 9]).max()) / 100, (1 - rate[:, -1] / rate[:, 9]).min()
    assert f"within {short} bits of its peak by epoch 10" in PAGE
    assert f"falls by a further {int(100 * fall)}% or more" in PAGE
    assert not rate.argmax(axis=1).any()


def test_overfitting():
    fit, rate = histories("test_j_at_m_bits", 1e-9), histories("test_rate_bits", 1e-9)
    (peak,), lost = set(fit.argmax(axis=1) + 1), fit.max(axis=1) - fit[:, -1]
    assert f"peaks at epoch {peak} and then loses {lost.min():.2f} to {lost.max():.2f} bits" in PAGE
    assert f"the rate rises until epoch {rate.argmax(axis=1).min() + 1} or later" in PAGE


@pytest.mark.parametrize(("strategy", "words"), [("oneshot/M6", "M = 6 gains"), ("seq/k:10/M1", "It gains")])
def test_mnist_c(strategy, words):
    ours = [gain("table2", beta, strategy) for beta in paper.ROBUSTNESS_BETAS]
    theirs = [100 - rows[list(paper.STRATEGIES).index(strategy)][2] for rows in paper.TABLE_2.values()]
    assert f"{words} {listed(ours)} points, where the paper gains {listed(theirs)}" in PAGE


def test_cifar10_c():
    oneshot, sequential = (-gain("table3", 1e-3, strategy) for strategy in ("oneshot/M6", "seq/k:10/M6"))
    most = max(100 - row[2] for rows in paper.TABLE_3.values() for row in rows)
    assert f"lose {oneshot:.0f} and {sequential:.0f} points. But the paper gains at most {most:.1f}" in PAGE
    assert abs(gain("table3", 1e-3, "seq/k:10/M1")) < 0.5


def test_vdb_against_the_vib_loss():
    leads = [np.subtract(*(gain("table2", beta, name) for name in PAIR)) for beta in paper.ROBUSTNESS_BETAS]
    assert f"{leads[0]:.1f} points lower at β = 1e-3, and {-leads[1]:.1f} higher at 1e-4" in PAGE
    ours, theirs = ([100 * run.corruptions["mean_error"] for run in cell("table2", 1e-5, name)] for name in PAIR)
    assert f"is {min(ours):.1f} to {max(ours):.1f}%, and VIB's is {min(theirs):.1f} to {max(theirs):.1f}%" in PAGE
    assert len(ours) == len(theirs) == 4
    assert max(ours) < min(theirs)
    ours, theirs, baseline = (median_errors(cell("table2", 1e-5, name)) for name in (*PAIR, paper.BASELINE))
    assert f"is {100 * ((theirs - ours) / baseline).mean():.1f} points lower from the median errors" in PAGE
    spike = max(run.corruptions["clean_error"] for run in cell("table2", 1e-5, PAIR[1]))
    assert f"{leads[2]:.1f} lower, since one VIB run ends on a spike, with a clean error of {spike:.1%}" in PAGE


def test_the_rate_of_vdb_against_the_vib_loss():
    def late_rates(beta, strategy):
        """[seed, epoch]"""
        return np.array([run.history["test_rate_bits"][-100:] for run in cell("table2", beta, strategy)])

    pairs = [[late_rates(beta, name) for name in PAIR] for beta in paper.ROBUSTNESS_BETAS]
    saved = [1 - np.median(vdb, axis=1).mean() / np.median(vib, axis=1).mean() for vdb, vib in pairs]
    assert f"lower at all three β, by {100 * min(saved):.0f} to {max(saved):.0%}" in PAGE
    assert all((rates[:, 1:] / rates[:, :-1]).max() > 3 for rates in pairs[-1])


def test_no_bottleneck():
    control, baseline = (report("table2", 1e-3, strategy) for strategy in (CONTROL, paper.BASELINE))
    cells = itertools.product(paper.ROBUSTNESS_BETAS, paper.STRATEGIES.keys() - {CONTROL})
    others = [report("table2", *each)["mean_error"] for each in cells]
    assert f"mean error of {control['mean_error']:.0%}, against {100 * min(others):.0f} to {max(others):.0%}" in PAGE
    lead = {name: baseline["errors"][name][0] - error for name, (error,) in control["errors"].items()}
    share = sum(lead[name] for name in ("brightness", "stripe", "fog")) / sum(lead.values())
    assert f"{share:.0%} comes from `brightness`, `stripe` and `fog`" in PAGE


def test_the_scale_of_the_noise():
    def swings(table):
        pool = POOLS[table]
        return [np.ptp(last_ten_errors(run)) for run in {run for each in pool.experiment.cells for run in pool[each]}]

    mnist, cifar = swings("table2"), swings("table3")
    assert f"{max(mnist):.1f} points on MNIST ({np.median(mnist):.1f} in the median run), and {max(cifar):.1f}" in PAGE
    assert last_ten_errors(cell("table3", 1e-3, paper.BASELINE)[0]).argmin() == 9
