import dataclasses
import socket

import pytest

from vdb_tf.corruptions import BENCHMARKS


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """An empty cache for each test."""
    monkeypatch.setenv("VDB_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(autouse=True)
def publish_at(monkeypatch):
    """Moves the published archives to a loopback port: a closed one, until a test calls this."""

    def move(port, **changes):
        for name, spec in list(BENCHMARKS.items()):
            url = f"http://127.0.0.1:{port}/{spec.archive.file_name}"
            archive = dataclasses.replace(spec.archive, url=url, **changes)
            monkeypatch.setitem(BENCHMARKS, name, dataclasses.replace(spec, archive=archive))

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        move(closed.getsockname()[1])
        yield move
