"""Copies the tables in results/ into reproduction.md. Run it after `vdb reproduce --output_dir=results`."""

import re
from pathlib import Path

PAGE = Path(__file__).with_name("reproduction.md")


def current(marked: re.Match[str]) -> str:
    table = (PAGE.parents[1] / "results" / f"{marked[1]}.md").read_text(encoding="utf-8")
    return f"<!-- {marked[1]} -->\n{table}\n<!-- end -->"


if __name__ == "__main__":
    text = re.sub(r"(?s)<!-- (table\d) -->.*?<!-- end -->", current, PAGE.read_text(encoding="utf-8"))
    PAGE.write_text(text, encoding="utf-8")
