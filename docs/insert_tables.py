"""Copies the tables in results/ into the pages that show them. Run it after `vdb reproduce --output_dir=results`."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def current(marked: re.Match[str]) -> str:
    table = (ROOT / "results" / f"{marked[1]}.md").read_text(encoding="utf-8")
    return f"<!-- {marked[1]} -->\n{table}\n<!-- end -->"


if __name__ == "__main__":
    for page in (ROOT / "README.md", ROOT / "docs/reproduction.md"):
        text = re.sub(r"(?s)<!-- (table\d) -->.*?<!-- end -->", current, page.read_text(encoding="utf-8"))
        page.write_text(text, encoding="utf-8")
