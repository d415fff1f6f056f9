"""Figures 2, 3 and 4, from records."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from vdb_tf.experiments import paper
from vdb_tf.experiments.pooling import Pool
from vdb_tf.reporting import paper_figures


def figure2(pool: Pool, panels: str = "abcd") -> Figure:
    scores = [
        cell | _taken(record.metrics, paper_figures.SCORES) for cell in pool.experiment.cells for record in pool[cell]
    ]
    return paper_figures.effect_of_beta(pd.DataFrame(scores), pool.caption, panels)


def figure3(pool: Pool) -> Figure:
    histories = [
        pd.DataFrame(_taken(record.history, paper_figures.HISTORY)).assign(**cell)
        for cell in pool.experiment.cells
        for record in pool[cell]
    ]
    return paper_figures.training_paths(pd.concat(histories), paper.FIGURE_3_BETAS, pool.caption)


def figure4(pool: Pool) -> Figure:
    """Each panel is the run with the lowest seed. A column for another k appears once it has been run."""
    run_steps = {cell["encoder_steps"] for cell in pool.experiment.cells if "encoder_steps" in cell and pool[cell]}
    columns = {"oneshot": None} | {f"sequential, k = {k}": k for k in sorted({*paper.FIGURE_4_STEPS, *run_steps})}
    rows = {
        beta: {
            title: next((r.posteriors for r in pool[paper.figure_4_cell(beta, k)]), None)
            for title, k in columns.items()
        }
        for beta in paper.FIGURE_4_BETAS
    }
    return paper_figures.latent_spaces(rows, f"{pool.conditions}, one seed. Each ellipse holds 95% of a posterior.")


def _taken(part: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Asked for one by one, a score that a record has lost is an error, and not a gap in a mean."""
    return {name: part[name] for name in names}
