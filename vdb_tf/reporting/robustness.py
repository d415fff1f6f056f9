"""Corruption reports, the dictionaries that `mnistc.json` and `cifar10c.json` hold: pooled, compared and drawn."""

import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np

from vdb_tf import files, outputs
from vdb_tf.reporting import mce
from vdb_tf.reporting.figures import new_figure, save_figure

Report = dict[str, Any]

_is_report = outputs.starts_with(r'\{.*?"source_fingerprint":')


def mean_of(values: list[Any]) -> Any:
    """The mean of reports of one layout, fraction by fraction. Labels are those of the first."""
    first = values[0]
    if isinstance(first, dict):
        return {key: mean_of([value[key] for value in values]) for key in first}
    if isinstance(first, list):
        return [mean_of(list(column)) for column in zip(*values, strict=True)]
    return statistics.fmean(values) if isinstance(first, float) else first


def errors_of(report: Report) -> mce.Errors:
    return mce.Errors(report["clean_error"], report["errors"])


def ratios(report: Report, baseline: Report) -> Report:
    """CE and both readings of relative CE, times 100, and their means. An undefined one is None."""
    comparison = mce.compare(errors_of(report), errors_of(baseline))
    return {
        "mce": comparison.mce,
        "relative_mce_a": comparison.relative_a.mean,
        "relative_mce_b": comparison.relative_b.mean,
        "ce": dict(comparison.ce.by_corruption),
        "relative_ce_a": dict(comparison.relative_a.by_corruption),
        "relative_ce_b": dict(comparison.relative_b.by_corruption),
    }


def title_of(report: Report) -> str:
    source = "the published archive" if report["source"] == "official" else "not the published archive"
    made_from = "" if report["source"] == "official" else f" from {report['dataset']}"
    model = f"epoch {report['epochs']}, L = {report['eval_samples']}"
    return f"{report['benchmark']}, {report['source']}{made_from} ({source}), {model}"


def report_paths(benchmark: str, runs: Sequence[Path], output_dir: str | Path | None) -> dict[str | None, Path]:
    """The JSON file of the whole report, under None, and of each run that gets its own, under its folder.

    Each has a figure beside it. It refuses to name a file that exists and isn't an earlier report.
    """
    stem, several = benchmark.replace("_", ""), len(runs) > 1
    whole = Path(output_dir or runs[0]).expanduser() / f"{stem}{'_mean' * several}.json"
    paths: dict[str | None, Path] = {None: whole}
    paths.update((str(run), run / f"{stem}.json") for run in runs if several and not output_dir)
    for path in paths.values():
        outputs.checked("output_dir", path, _is_report)
        outputs.checked("output_dir", path.with_suffix(".png"), _is_figure)
    return paths


def _is_figure(path: Path) -> bool:
    """In a run folder, its name is enough."""
    return outputs.is_figure(path) or (outputs.is_run_folder(path.parent) and path.with_suffix(".json").exists())


def write_report(report: Report, paths: dict[str | None, Path]) -> None:
    for run, path in paths.items():
        content = report if run is None else report["runs"][run]
        files.write_json(path, content)
        draw_robustness(content, path.with_suffix(".png"))


def draw_robustness(report: Report, path: Path) -> None:
    """Error, rate and entropy for each corruption: a bar for the mean, and a dot for each severity."""
    panels = [
        ("errors", "clean_error", 100, "Error (%)"),
        ("entropy_bits", "clean_entropy_bits", 1, "Predictive entropy (bits)"),
    ]
    if report["clean_rate_bits"] is not None:
        panels.append(("rate_bits", "clean_rate_bits", 1, "Rate (bits)"))
    figure = new_figure(3.4 * len(panels) + 1, 5.2)
    figure.suptitle(title_of(report), parse_math=False)
    all_axes, names = figure.subplots(1, len(panels), sharey=True), list(report["errors"])
    for axes, (key, clean_key, scale, label) in zip(all_axes, panels, strict=True):
        values = scale * np.array([report[key][name] for name in names])
        axes.barh(names, values.mean(axis=1), color="#c6dbef")
        if values.shape[1] > 1:
            shades = matplotlib.colormaps["Blues"](np.linspace(0.5, 1, values.shape[1]))
            for severity, (column, shade) in enumerate(zip(values.T, shades, strict=True), start=1):
                axes.plot(column, names, "o", color=shade, markersize=3.5, label=f"severity {severity}")
        axes.axvline(scale * report[clean_key], color="0.2", linestyle="--", linewidth=1, label="clean")
        axes.set_xlabel(label)
    if "baseline" in report:
        baseline = [100 * np.mean(report["baseline"]["errors"][name]) for name in names]
        all_axes[0].plot(baseline, names, "|", color="C3", markersize=12, markeredgewidth=2, label="baseline's mean")
    all_axes[0].invert_yaxis()
    figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=7, frameon=False)
    save_figure(figure, path)
