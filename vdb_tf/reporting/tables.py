"""A table, written as Markdown, LaTeX or CSV. Text in it stays text in all three."""

import dataclasses
import re
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from vdb_tf import files, outputs
from vdb_tf.reporting.spreadsheets import as_text

NOT_RUN = "not run"
SPREAD = "A spread is the standard deviation over seeds."

_EARLIER = {
    "md": outputs.starts_with(rf"[^\n]*{SPREAD}[^\n]*\n\r?\n\|"),
    "csv": outputs.starts_with(r"[^\n]*Seeds,[^\n]*,Conditions\r?\n"),
    "tex": outputs.starts_with(rf"\\begin\S+\s+\\centering\\footnotesize\s+\\caption[^\n]*{SPREAD}"),
}
_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "β": r"$\beta$", "±": r"$\pm$", "\n": " "},
}


@dataclasses.dataclass(frozen=True)
class Entry:
    """What a reader sees, and the numbers behind it: each is a column of the CSV, named by the header and its key."""

    text: str
    numbers: dict[str, Any]

    @classmethod
    def number(cls, value: float | None, style: str = ".2f", missing: str = "") -> Entry:
        return cls(missing if value is None else format(value, style), {"": value})

    @classmethod
    def over_seeds(cls, values: Sequence[float], style: str = ".2f") -> Entry:
        """The mean, ± the standard deviation if there are several."""
        mean, spread = statistics.fmean(values) if values else None, statistics.stdev(values) if values[1:] else None
        text = " ± ".join(format(value, style) for value in (mean, spread) if value is not None)
        return cls(text or NOT_RUN, {"": mean, " SD": spread})


Row = dict[str, Entry | str]


@dataclasses.dataclass(frozen=True)
class Table:
    """Every row has the same keys, which are the header. `conditions` says what the numbers came from."""

    title: str
    conditions: str
    rows: list[Row]
    note: str = ""

    @property
    def caption(self) -> str:
        return f"{self.title} {self.conditions} {self.note}".strip()

    @property
    def texts(self) -> list[list[str]]:
        """The header, and then the rows."""
        body = [[entry if isinstance(entry, str) else entry.text for entry in row.values()] for row in self.rows]
        return [list(self.rows[0]), *body]

    def markdown(self) -> str:
        header, *body = ("| " + " | ".join(map(_markdown, row)) + " |" for row in self.texts)
        rule = "|" + "".join("---|" if isinstance(entry, str) else "--:|" for entry in self.rows[0].values())
        return "\n".join([_markdown(self.caption), "", header, rule, *body, ""])

    def latex(self) -> str:
        """It needs the booktabs package."""
        header, *body = (" & ".join(map(_latex, row)) + r" \\" for row in self.texts)
        columns = "".join("l" if isinstance(entry, str) else "r" for entry in self.rows[0].values())
        start = [r"\begin{table*}", r"\centering\footnotesize", rf"\caption{{{_latex(self.caption)}}}"]
        tabular = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *body, r"\bottomrule"]
        return "\n".join([*start, *tabular, r"\end{tabular}", r"\end{table*}", ""])

    def csv(self) -> str:
        """A cell that hasn't been run is empty. Text that a spreadsheet would alter gets an apostrophe first."""

        def columns(row: Row) -> dict[str, Any]:
            parts = {
                name: {"": as_text(entry)} if isinstance(entry, str) else entry.numbers for name, entry in row.items()
            }
            return {name + suffix: value for name, part in parts.items() for suffix, value in part.items()}

        rows = [columns(row | {"Conditions": self.conditions}) for row in self.rows]
        return pd.DataFrame(rows).to_csv(index=False, float_format="%.10g", lineterminator="\n")

    def write(self, folder: str | Path, name: str) -> list[Path]:
        paths = table_paths(folder, name)
        for path, text in zip(paths, (self.markdown(), self.csv(), self.latex()), strict=True):
            with files.atomic(path) as partial:
                partial.write_text(text, encoding="utf-8")
        return paths


def table_paths(folder: str | Path, name: str, argument: str = "output_dir") -> list[Path]:
    """The three files of a table. It refuses to name one that exists and isn't an earlier table."""
    return [outputs.checked(argument, Path(folder, f"{name}.{kind}"), known) for kind, known in _EARLIER.items()]


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_|<>\[\]$&~]", r"\\\g<0>", text).replace("\n", " ")


def _latex(text: str) -> str:
    return text.translate(str.maketrans(_LATEX))
