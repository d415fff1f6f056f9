import doctest
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_worked_example_prints_what_the_manual_says(monkeypatch):
    monkeypatch.chdir(ROOT)
    result = doctest.testfile(str(ROOT / "docs/theory.md"), module_relative=False, encoding="utf-8")
    assert result.attempted > 0
    assert result.failed == 0
