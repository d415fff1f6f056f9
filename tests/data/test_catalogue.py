import concurrent.futures
import hashlib
import sys

import numpy as np
import pytest
import tensorflow_datasets as tfds

from vdb_tf import data
from vdb_tf.errors import InputError, VdbError


class VdbShades(tfds.core.GeneratorBasedBuilder):
    """As many real sets are: images of several sizes, and a test split without labels. Each image is one shade."""

    VERSION = tfds.core.Version("1.0.0")

    def _info(self):
        features = {"picture": tfds.features.Image(), "shade": tfds.features.ClassLabel(names=["dark", "light"])}
        return tfds.core.DatasetInfo(
            builder=self, features=tfds.features.FeaturesDict(features), supervised_keys=("picture", "shade")
        )

    def _split_generators(self, _):
        rows = {"train": range(20), "validation": range(20, 24), "test": range(24, 26)}
        return {split: self._generate_examples(rows[split], split != "test") for split in rows}

    def _generate_examples(self, rows, labelled):
        for row in rows:
            picture = np.full((8 + row % 3, 6, 3), row + 200 * (row % 2), np.uint8)
            yield row, {"picture": picture, "shade": row % 2 if labelled else -1}


def test_a_set_of_mixed_sizes_with_no_test_labels(tmp_path, notes):
    dataset = data.load("vdb_shades", tmp_path)
    assert (dataset.class_names, dataset.input_shape) == (("dark", "light"), (9, 6, 1))
    assert [len(split) for split in dataset.splits.values()] == [16, 4, 4]
    for split in dataset.splits.values():
        np.testing.assert_array_equal(split.images[:, 0, 0, 0] >= 200, split.labels)
    assert any("left out the split test" in note for note in notes)


class VdbGrains(tfds.core.GeneratorBasedBuilder):
    """Small images of one size. `fetch` stands for a set's downloads."""

    VERSION = tfds.core.Version("1.0.0")
    MANUAL_DOWNLOAD_INSTRUCTIONS = "Put grains.bin in manual_dir."
    PICTURES = np.random.default_rng(0).integers(256, size=(12, 4, 4, 1), dtype=np.uint8)
    url_infos = None

    def fetch(self, manager):
        pass

    def _info(self):
        features = {"image": tfds.features.Image(shape=(4, 4, 1)), "label": tfds.features.ClassLabel(num_classes=2)}
        return tfds.core.DatasetInfo(builder=self, features=tfds.features.FeaturesDict(features))

    def _split_generators(self, manager):
        self.fetch(manager)
        return {"train": self._generate_examples()}

    def _generate_examples(self):
        return ((row, {"image": picture, "label": row % 2}) for row, picture in enumerate(self.PICTURES))


def registered(filename):
    """An address that is never asked, as the file is given by hand or not needed."""
    return {"http://127.0.0.1:1/grains": tfds.download.checksums.UrlInfo(1, hashlib.sha256(b"a").hexdigest(), filename)}


def test_workers_prepare_a_set_once_and_in_the_data_folder(tmp_path, monkeypatch):
    fetched = []
    monkeypatch.setattr(VdbGrains, "fetch", lambda self, manager: fetched.append(manager.download_dir))
    monkeypatch.setattr(VdbGrains, "url_infos", registered(None))  # ImageNet's, for one, has no file name.
    with concurrent.futures.ThreadPoolExecutor(3) as workers:
        assert [len(dataset.train) for dataset in workers.map(data.load, ["vdb_grains"] * 3, [tmp_path] * 3)] == [
            10
        ] * 3
    assert [str(folder).startswith(str(tmp_path)) for folder in fetched] == [True]
    assert (tmp_path / "vdb_grains/1.0.0/dataset_info.json").is_file()


def test_a_set_that_another_worker_finishes_meanwhile_is_read_whole(tmp_path, monkeypatch):
    early = tfds.builder("vdb_grains", data_dir=tmp_path)
    expected = data.load("vdb_grains", tmp_path)
    builders, make = [early], tfds.builder
    monkeypatch.setattr(tfds, "builder", lambda *args, **kwargs: builders.pop() if builders else make(*args, **kwargs))
    dataset = data.load("vdb_grains", tmp_path)
    assert not builders
    assert (len(dataset.train), dataset.fingerprint) == (10, expected.fingerprint)


@pytest.mark.parametrize("name", ["vdb_grains", "vdb_shades"])
def test_a_copy_in_array_records_gives_the_same_examples(name, tmp_path):
    tfds.builder(name, data_dir=tmp_path / "records", file_format="array_record").download_and_prepare()
    assert data.load(name, tmp_path / "records").fingerprint == data.load(name, tmp_path / "usual").fingerprint


def test_a_wrong_checksum_is_one_line(tmp_path, monkeypatch):
    monkeypatch.setattr(VdbGrains, "url_infos", sources := registered("grains.bin"))
    monkeypatch.setattr(VdbGrains, "fetch", lambda self, manager: manager.download(list(sources)))
    (tmp_path / "downloads/manual").mkdir(parents=True)
    (tmp_path / "downloads/manual/grains.bin").write_bytes(b"b")
    with pytest.raises(VdbError, match=r"\A.*could not be prepared.*checksum.*\Z"):
        data.load("vdb_grains", tmp_path)


def test_a_missing_package_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)
    monkeypatch.setattr(VdbGrains, "fetch", lambda self, manager: tfds.core.lazy_imports.cv2)
    with pytest.raises(VdbError, match="pip install opencv-python-headless"):
        data.load("vdb_grains", tmp_path)


@pytest.mark.parametrize(("name", "cause"), [("iris", "images with a class each"), ("mnist/large", "large")])
def test_what_is_not_an_image_set_is_refused_before_any_download(name, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        data.load(name, tmp_path)
