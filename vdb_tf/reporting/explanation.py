"""`explanation.json`, and its figure."""

from pathlib import Path
from typing import Any

import numpy as np

from vdb_tf import files, outputs
from vdb_tf.reporting.figures import new_figure, save_figure

NAMED_COLUMNS, LONGEST_NAME, NAMED_BITS = 10, 30, 0.05


def checked_folder(output_dir: str | Path) -> Path:
    """Refuses a folder in which anything but an earlier explanation would be written over."""
    folder = Path(output_dir).expanduser()
    outputs.checked("output_dir", folder / "explanation.json", outputs.starts_with(r'\{.*?"total_bits":.*?"path":'))
    outputs.checked("output_dir", folder / "explanation.png", outputs.is_figure)
    return folder


def write_explanation(explanation: dict[str, Any], folder: Path) -> None:
    files.write_json(folder / "explanation.json", explanation)
    draw_explanation(explanation, folder / "explanation.png")


def draw_explanation(explanation: dict[str, Any], path: Path) -> None:
    """Each column's bits against the total, above the held-out loss. Steps far past the chosen total are left off."""
    chosen, widest = explanation["total_bits"], max(2.5 * explanation["total_bits"], 1)
    steps = explanation["path"]
    steps = steps[max(0, min(at for at, step in enumerate(steps) if step["total_bits"] <= widest) - 1) :]
    totals = [step["total_bits"] for step in steps]
    figure = new_figure(7.5, 5)
    above, below = figure.subplots(2, sharex=True, height_ratios=(2, 1))
    ranked = sorted(explanation["bits"], key=explanation["bits"].get, reverse=True)
    named = [name for name in ranked[:NAMED_COLUMNS] if explanation["bits"][name] >= NAMED_BITS]
    bits = np.array([[step["bits"][name] for name in ranked] for step in steps])
    lines = above.plot(totals, bits[:, : len(named)], ".-", zorder=3) if named else []
    labels = [name[:LONGEST_NAME].replace("$", r"\$") for name in named]
    if others := len(ranked) - len(named):
        lines.append(above.plot(totals, bits[:, len(named) :], color="0.75", linewidth=0.8)[0])
        labels.append(f"{others} other{'s' * (others > 1)}")
    above.legend(lines, labels, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    above.set(ylabel="Each column (bits)", xlim=(-0.02 * widest, min(widest, 1.02 * max(*totals, 0.1))))
    for split, style in (("validation", "C7.--"), ("test", "k.-")):
        below.plot(totals, [step[f"{split}_log_loss_bits"] for step in steps], style, label=split)
    above.axvline(chosen, color="k", linestyle=":")
    below.axvline(chosen, color="k", linestyle=":", label=f"chosen, β = {explanation['beta']:.2g}")
    below.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    below.set(xlabel="All columns together (bits)", ylabel="Log-loss (bits)")
    save_figure(figure, path)
