"""`confusion.png`: where each class's examples went."""

import re
import unicodedata
from collections.abc import Container, Iterator, Sequence
from pathlib import Path

import numpy as np
from matplotlib import font_manager

from vdb_tf.reporting.figures import new_figure, save_figure

MOST_COUNTED, MOST_NAMED = 20, 100  # With more classes, the counts and then the names would not be legible.
LONGEST_NAME = 30
NO_FONT = "[n] is class_names[n] in evaluation.json:\nno installed font has its letters."
_NUMBERED = re.compile(r"\[\d+\]")


def draw_confusion(confusion: Sequence[Sequence[int]], class_names: Sequence[str], path: Path) -> None:
    counts = np.array(confusion)
    shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    names, families = _legible(class_names[: MOST_NAMED + 1])
    side = min(3 + 0.3 * len(names), 16) + 0.05 * max(map(_width, names))
    figure = new_figure(side + 1, side)
    axes = figure.subplots()
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=100)
    figure.colorbar(image, label="Share of the true class (%)", shrink=0.7)
    axes.set(xlabel="Predicted class", ylabel="True class")
    if len(names) <= MOST_NAMED:
        axes.set_xticks(range(len(names)), names, parse_math=False, family=families, rotation=45, rotation_mode="xtick")
        axes.set_yticks(range(len(names)), names, parse_math=False, family=families)
        if any(map(_NUMBERED.fullmatch, set(names) - set(class_names))):
            figure.supxlabel(NO_FONT, fontsize="small")
    if len(names) <= MOST_COUNTED:
        for row, column in np.argwhere(counts).tolist():
            colour = "white" if shares[row, column] > 50 else "black"
            axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=colour, fontsize=8)
    save_figure(figure, path)


def _legible(class_names: Sequence[str]) -> tuple[list[str], list[str]]:
    """The names, shortened, and the font families that have their letters. One that none can draw becomes a number."""
    spaced = [" ".join(name.split()) for name in class_names]
    names = [name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…" for name in spaced]
    families: list[str] = []
    missing = set("".join(names))
    for family, characters in _fonts():
        if not families or any(ord(letter) in characters for letter in missing):
            families.append(family)
            missing = {letter for letter in missing if ord(letter) not in characters}
        if not missing:
            break
    return [f"[{number}]" if missing & set(name) else name for number, name in enumerate(names)], families


def _fonts() -> Iterator[tuple[str, Container[int]]]:
    """Each installed family and its characters, the usual one first. "Last Resort" draws only boxes."""
    regular = {font.name for font in font_manager.fontManager.ttflist if (font.style, font.weight) == ("normal", 400)}
    for family in ["sans-serif", *sorted(name for name in regular if not name.startswith("Last Resort"))]:
        file = font_manager.findfont(font_manager.FontProperties(family=[family]))
        yield family, font_manager.get_font(file).get_charmap()


def _width(name: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in name)
