import numpy as np
import pytest
import tensorflow_datasets as tfds

from vdb_tf import data
from vdb_tf.errors import InputError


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


@pytest.mark.parametrize(("name", "cause"), [("iris", "images with a class each"), ("mnist/large", "large")])
def test_what_is_not_an_image_set_is_refused_before_any_download(name, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        data.load(name, tmp_path)
