"""The published route, on small archives with the real layouts."""

import hashlib
import http.server
import io
import shutil
import socket
import tarfile
import threading
import types
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import vdb_tf
from vdb_tf.corruptions import BENCHMARKS, archives, official
from vdb_tf.errors import InputError, VdbError

LABELS = [3, 1, 4]
both = pytest.mark.parametrize("name", ["mnist_c", "cifar10_c"])


def write_folder(name, parent):
    """Every pixel of a set is ten times its corruption's index, plus its severity."""
    spec = BENCHMARKS[name]
    folder = parent / {"mnist_c": "mnist_c", "cifar10_c": "CIFAR-10-C"}[name]
    folder.mkdir(parents=True)
    for index, corruption in enumerate(spec.corruptions + spec.extra):
        images = np.concatenate(
            [np.full((3, *spec.image_shape), 10 * index + level, np.uint8) for level in spec.severities]
        )
        if name == "mnist_c":
            (folder / corruption).mkdir()
            for split in ("train", "test"):
                np.save(folder / corruption / f"{split}_images.npy", images)
                np.save(folder / corruption / f"{split}_labels.npy", np.array(LABELS, np.int32))
        else:
            np.save(folder / f"{corruption}.npy", images)
            np.save(folder / "labels.npy", np.array(LABELS * 5, np.uint8))
    return folder


def pack(folder):
    kind = "zip" if folder.name == "mnist_c" else "tar"
    archive = Path(shutil.make_archive(str(folder), kind, folder.parent, folder.name))
    shutil.rmtree(folder)
    return archive


def assert_every_set_is_right(source):
    spec = source.benchmark
    assert source.name == "official"
    for index, corruption in enumerate(spec.corruptions + spec.extra):
        for severity in spec.severities:
            images, labels = source.load(corruption, severity)
            assert isinstance(images, np.memmap)
            assert (images.shape, images.dtype) == ((3, *spec.image_shape), np.uint8)
            assert (images == 10 * index + severity).all()
            assert (labels.tolist(), labels.dtype) == (LABELS, np.int64)


def kept_data(cache):
    return [path for path in cache.rglob("*") if path.suffix in (".npy", ".zip", ".tar") or "partial" in path.name]


@pytest.fixture
def data_dir(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def server(tmp_path, publish_at):
    """Serves a benchmark's archive as the published one. Tests may then spoil `body`, `status` or `pauses`."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            host.requests.append(self.path)
            host.agent = self.headers["User-Agent"]
            if host.pauses:
                self.send_response(429)
                self.send_header("Retry-After", host.pauses.pop(0))
                return self.end_headers()
            self.send_response(host.status)
            self.send_header("Content-Length", str(host.length))
            self.end_headers()
            self.wfile.write(host.body)

    def serve(name):
        host.body = pack(write_folder(name, tmp_path / "served")).read_bytes()
        host.status, host.length, host.requests, host.pauses = 200, len(host.body), [], []
        publish_at(host.server_port, sha256=hashlib.sha256(host.body).hexdigest())
        return host

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as host:
        threading.Thread(target=host.serve_forever, args=(0.01,), daemon=True).start()
        yield serve
        host.shutdown()


@both
@pytest.mark.parametrize("packed", [False, True])
def test_local_files_are_read_and_their_folder_is_left_alone(name, packed, data_dir, cache):
    folder = write_folder(name, data_dir)
    if packed:
        pack(folder)
    before = {path: path.stat().st_mtime_ns for path in [data_dir, *data_dir.rglob("*")]}
    assert_every_set_is_right(official(name, data_dir))
    assert {path: path.stat().st_mtime_ns for path in [data_dir, *data_dir.rglob("*")]} == before
    assert bool(kept_data(cache)) == packed
    assert not list(cache.rglob("train_*"))


def test_the_data_folder_defaults_to_the_environments(data_dir, monkeypatch):
    write_folder("mnist_c", data_dir)
    monkeypatch.setenv("VDB_DATA_DIR", str(data_dir))
    assert_every_set_is_right(official("mnist_c"))


@both
def test_one_download_serves_simultaneous_and_later_calls(name, server, data_dir, cache):
    host = server(name)
    with ThreadPoolExecutor() as pool:
        sources = list(pool.map(official, [name] * 2, [data_dir] * 2))
    for source in [*sources, official(name, data_dir)]:
        assert_every_set_is_right(source)
    assert host.requests == [{"mnist_c": "/mnist_c.zip", "cifar10_c": "/CIFAR-10-C.tar"}[name]]
    assert {path.suffix for path in kept_data(cache)} == {".npy"}
    assert not data_dir.exists()


@pytest.mark.parametrize("fault", ["cut short", "altered", "missing"])
def test_a_bad_download_is_refused_by_name_and_never_cached(fault, server, cache):
    host = server("cifar10_c")
    whole = host.body
    host.body = whole[: len(whole) // 2] if fault == "cut short" else whole[:-1] + b"\x01"
    host.status = 404 if fault == "missing" else 200
    with pytest.raises(VdbError, match=r"CIFAR-10-C\.tar.*--corruptions=regenerated"):
        official("cifar10_c")
    assert not kept_data(cache)
    host.body, host.status = whole, 200
    assert_every_set_is_right(official("cifar10_c"))


def test_a_download_says_who_is_calling_and_pauses_when_told_to(server, monkeypatch):
    host, slept = server("mnist_c"), []
    monkeypatch.setattr(archives, "time", types.SimpleNamespace(sleep=slept.append))
    host.pauses = ["7", "Wed, 21 Oct 2015 07:28:00 GMT"]
    assert_every_set_is_right(official("mnist_c"))
    assert (slept, host.agent) == ([7, 0], f"vdb_tf/{vdb_tf.__version__}")


@pytest.mark.parametrize(("pauses", "cause"), [(["3600"], "again in 3600 s"), (["0"] * 4, "429"), (["soon"], "soon")])
def test_a_host_that_stays_busy_is_given_up_on(server, pauses, cause):
    server("mnist_c").pauses = list(pauses)
    with pytest.raises(VdbError, match=f"--corruptions=regenerated.*{cause}"):
        official("mnist_c")


@pytest.mark.parametrize("spoil", [Path.unlink, lambda path: np.save(path, np.load(path) ^ 1)])
def test_a_damaged_unpacked_file_is_unpacked_again(spoil, data_dir, cache):
    pack(write_folder("cifar10_c", data_dir))
    first = official("cifar10_c", data_dir).fingerprint
    spoil(*cache.rglob("fog.npy"))
    assert_every_set_is_right(source := official("cifar10_c", data_dir))
    assert source.fingerprint == first


def test_a_damaged_note_of_a_hash_changes_no_fingerprint(data_dir, cache):
    write_folder("mnist_c", data_dir)
    first = official("mnist_c", data_dir).fingerprint
    for note in cache.glob("corruptions/hashes/*"):
        note.write_text(note.read_text().replace("a", "b").replace("vblue", "value"))
    assert official("mnist_c", data_dir).fingerprint == first


def test_a_closed_port_gives_one_line_that_names_the_ways_out():
    with pytest.raises(VdbError, match=r"\A.*mnist_c\.zip.*--data_dir.*--corruptions=regenerated.*\Z"):
        official("mnist_c")


def test_a_silent_host_is_given_up_on(publish_at, monkeypatch):
    assert sum(archives.TIMEOUT) < 30
    monkeypatch.setattr(archives, "TIMEOUT", (1, 0.05))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        publish_at(silent.getsockname()[1])
        with pytest.raises(VdbError, match=r"--corruptions=regenerated.*timed out"):
            official("mnist_c")


@both
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_partial_local_archive_is_refused_by_name_and_never_cached(name, kept, data_dir, cache):
    archive = pack(write_folder(name, data_dir))
    archive.write_bytes(archive.read_bytes()[: int(kept * archive.stat().st_size)])
    with pytest.raises(InputError, match=f"{archive.name} must be a whole"):
        official(name, data_dir)
    assert not kept_data(cache)


@both
def test_members_cannot_land_outside_the_cache(name, data_dir, tmp_path):
    archive = pack(write_folder(name, data_dir))
    for stray in [str(tmp_path / "stray"), "../stray", f"{archive.stem}/../../../../stray"]:
        if name == "mnist_c":
            with zipfile.ZipFile(archive, "a") as zipped:
                zipped.writestr(stray, "")
        else:
            with tarfile.open(archive, "a") as tarred:
                tarred.addfile(tarfile.TarInfo(stray), io.BytesIO())
    assert_every_set_is_right(official(name, data_dir))
    assert not list(tmp_path.rglob("stray"))


def test_a_link_in_an_archive_is_not_followed(data_dir, tmp_path, cache):
    folder = write_folder("cifar10_c", data_dir)
    (folder / "fog.npy").symlink_to((folder / "fog.npy").rename(tmp_path / "elsewhere.npy"))
    pack(folder)
    with pytest.raises(InputError, match=r"CIFAR-10-C\.tar.*CIFAR-10-C.fog\.npy is missing"):
        official("cifar10_c", data_dir)
    assert not kept_data(cache)


@pytest.mark.parametrize(
    ("file", "spoil", "message"),
    [
        ("fog.npy", Path.unlink, "is missing"),
        ("fog.npy", lambda path: path.write_bytes(path.read_bytes()[:-1]), "cut short"),
        ("fog.npy", lambda path: path.write_bytes(b""), "cut short"),
        ("fog.npy", lambda path: np.save(path, np.load(path)[:3]), r"\(15, 32, 32, 3\).*\(3, 32, 32, 3\)"),
        ("fog.npy", lambda path: np.save(path, np.load(path) / 255), "uint8.*float64"),
        ("labels.npy", lambda path: np.save(path, np.arange(15)), "5 times over"),
        ("labels.npy", lambda path: np.save(path, np.zeros(15)), "integer.*float64"),
        ("labels.npy", lambda path: np.save(path, np.array([None] * 15)), "unreadable"),
    ],
)
def test_a_bad_file_is_refused_by_name_before_any_set_is_loaded(file, spoil, message, data_dir):
    spoil(write_folder("cifar10_c", data_dir) / file)
    with pytest.raises(InputError, match=f"{file}.*{message}"):
        official("cifar10_c", data_dir)


def test_the_extra_corruptions_are_needed_only_when_asked_for(data_dir):
    (write_folder("cifar10_c", data_dir) / "saturate.npy").unlink()
    source = official("cifar10_c", data_dir)
    with pytest.raises(InputError, match=r"saturate\.npy is missing"):
        source.load("saturate", 1)


def test_each_mnist_corruption_has_its_own_labels(data_dir):
    np.save(write_folder("mnist_c", data_dir) / "fog" / "test_labels.npy", [9, 8, 7])
    assert official("mnist_c", data_dir).load("fog")[1].tolist() == [9, 8, 7]


@pytest.mark.parametrize("packed", [False, True])
def test_the_fingerprint_follows_the_content_and_not_the_place(packed, data_dir, tmp_path):
    def fingerprint(flip):
        shutil.rmtree(data_dir, ignore_errors=True)
        folder = write_folder("cifar10_c", data_dir)
        images = np.load(folder / "snow.npy")
        images[-1, -1, -1, -1] ^= flip
        np.save(folder / "snow.npy", images)
        if packed:
            pack(folder)
        return official("cifar10_c", data_dir).fingerprint

    elsewhere = official("cifar10_c", write_folder("cifar10_c", tmp_path / "copy").parent).fingerprint
    assert fingerprint(flip=0) == elsewhere != fingerprint(flip=1)


def test_unchanged_files_are_hashed_once(data_dir, monkeypatch):
    write_folder("mnist_c", data_dir)
    first = official("mnist_c", data_dir).fingerprint
    monkeypatch.delattr(hashlib, "file_digest")
    assert official("mnist_c", data_dir).fingerprint == first
