import pytest


@pytest.fixture
def notes(monkeypatch):
    """What the package tells its user."""
    said = []
    for level in ("info", "warning"):
        monkeypatch.setattr(f"logging.Logger.{level}", lambda _, text, *values, **__: said.append(text % values))
    return said
