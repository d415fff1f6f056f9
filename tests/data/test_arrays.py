import zipfile

import numpy as np
import pytest

from vdb_tf import data
from vdb_tf.data import storage
from vdb_tf.errors import InputError

X = np.random.default_rng(0).integers(256, size=(60, 5, 4, 1), dtype=np.uint8)
Y = np.repeat([0, 1, 2], [30, 20, 10])


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "CHUNK_BYTES", 500)

    def load(validation_fraction=0.0, **arrays):
        np.savez_compressed(path := tmp_path / "data.npz", **{"x_train": X, "y_train": Y} | arrays)
        return data.load(path, validation_fraction=validation_fraction)

    return load


@pytest.mark.parametrize(
    "x",
    [
        X[..., 0],
        X / 255,
        np.float16(X / 255),
        np.float32(X),
        np.int64(X),
        X * np.uint16(257),
        np.asfortranarray(X),
        X.astype(">f4"),
    ],
)
def test_images_of_any_usual_type_and_range_are_the_same_images(load, x):
    np.testing.assert_array_equal(load(x_train=x, x_test=X[:3], y_test=Y[:3]).train.images, X)


@pytest.mark.parametrize("dtype", [bool, np.uint8, float])
def test_zeros_and_ones_are_black_and_white_and_it_is_said(load, notes, dtype):
    assert np.unique(load(x_train=(X > 99).astype(dtype)).train.images).tolist() == [0, 255]
    assert "with 1 as white" in notes[0]


@pytest.mark.parametrize(
    ("y", "names"),
    [
        (np.array([-1, 5, 10])[Y], ("-1", "5", "10")),
        (Y[:, None] + 1.0, ("1", "2", "3")),
        (np.eye(3)[Y], ("0", "1", "2")),
        (np.array(["a", "b", "é"])[Y], ("a", "b", "é")),
        (np.array([b"a", b"b", "é".encode()])[Y], ("a", "b", "é")),
    ],
)
def test_labels_of_any_usual_kind_keep_their_names(load, y, names):
    dataset = load(y_train=y, x_test=X[-2:], y_test=y[-2:])
    assert [dataset.class_names[label] for label in dataset.train.labels] == [names[label] for label in Y]
    assert dataset.class_names[dataset.test.labels[0]] == names[2]


@pytest.mark.parametrize(("x_train", "dark", "level"), [(X * np.uint16(257), np.uint16(200), 0), (X, np.uint8(1), 1)])
def test_a_dark_test_split_gets_the_scale_of_the_training_split(load, x_train, dark, level):
    assert load(x_train=x_train, x_test=np.full((1, 5, 4), dark), y_test=[0]).test.images.max() == level


def test_feature_vectors_are_left_as_they_are(load):
    features = np.random.default_rng(0).normal(size=(60, 7)).astype(np.float32)
    np.testing.assert_array_equal(load(x_train=features, x_test=features[:1] + 1, y_test=[0]).train.images, features)


def test_held_out_splits_are_stratified_and_ignore_order(load):
    dataset, order = load(validation_fraction=0.25), np.random.default_rng(0).permutation(60)
    counts = {name: np.bincount(split.labels).tolist() for name, split in dataset.splits.items()}
    assert counts == {"train": [18, 12, 6], "validation": [6, 4, 2], "test": [6, 4, 2]}
    assert load(validation_fraction=0.25, x_train=X[order], y_train=Y[order]).fingerprint == dataset.fingerprint
    np.testing.assert_array_equal(load().test.images, dataset.test.images)
    assert load().fingerprint != dataset.fingerprint


def test_copies_of_an_image_never_leak_into_a_held_out_split(load):
    dataset = load(validation_fraction=0.2, x_train=np.tile(X, (3, 1, 1, 1)), y_train=np.tile(Y, 3))
    assert sum(len(np.unique(split.images, axis=0)) for split in dataset.splits.values()) == 60


def test_unused_arrays_are_mentioned_and_so_is_a_test_split_without_labels(load, notes):
    assert len(load(x_test=X[:2], weights=Y).test) == 12
    assert "left out the arrays weights, x_test" in notes[0]


@pytest.mark.parametrize(
    "spelling",
    ["{split}_images {split}_labels", "X{split} Y{split}", "{split}X {split}Y", "data_{split} target_{split}"],
)
def test_usual_keys_are_understood(spelling, tmp_path):
    rows = {"train": slice(0, 60, 2), "val": slice(1, 60, 6), "test": slice(3, 60, 12)}
    keys = {split: spelling.format(split=split).split() for split in rows}
    arrays = {key: array[rows[s]] for s in rows for key, array in zip(keys[s], (X, Y[:, None]), strict=True)}
    np.savez(path := tmp_path / "scans.npz", **arrays)
    for split, chosen in zip(data.load(path).splits.values(), rows.values(), strict=True):
        np.testing.assert_array_equal(split.images, X[chosen])
        np.testing.assert_array_equal(split.labels, Y[chosen])
    np.testing.assert_array_equal(data.read_inputs(path, (5, 4, 1)).images, X[rows["test"]])


def test_arrays_need_no_names_and_the_home_folder_is_expanded(load, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    np.savez(tmp_path / "unnamed.npz", X, Y)
    np.savez(tmp_path / "unsplit.npz", images=X, labels=Y)
    np.savez(tmp_path / "one.npz", X)
    assert data.load("~/unnamed.npz").fingerprint == data.load("~/unsplit.npz").fingerprint == load().fingerprint
    assert len(data.load("~/one.npz", task="reconstruction").train) == 48
    assert len(data.read_inputs("~/unnamed.npz", (5, 4, 1)).images) == 60


@pytest.mark.parametrize("bits", [10, 12, 14])
def test_fewer_bits_in_sixteen_are_found_and_hold_for_later_arrays(load, bits, tmp_path):
    dataset = load(x_train=np.uint16(X) << bits - 8, x_test=np.uint16(X[:2] // 8) << bits - 8, y_test=Y[:2])
    np.testing.assert_array_equal(dataset.train.images, X)
    np.testing.assert_array_equal(
        data.read_inputs(tmp_path / "data.npz", (5, 4, 1), reading=dataset.reading)[1], X[:2] // 8
    )
    np.savez(path := tmp_path / "deeper.npz", np.uint16(X) << 8)
    with pytest.raises(InputError, match=f"deeper.npz.*{bits} bits"):
        data.read_inputs(path, (5, 4, 1), reading=dataset.reading)


def test_thousands_of_classes_are_taken_but_not_a_column_of_ids(load):
    x = np.random.default_rng(0).normal(size=(6000, 3))
    assert len(load(x_train=x, y_train=np.arange(6000) // 2).class_names) == 3000
    with pytest.raises(InputError, match="at most 5,000 classes, received 6,000"):
        load(x_train=x, y_train=np.arange(6000))


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        ((2**40, 2), "at most 100,000,000 examples"),
        ((9, 9000, 9000), "at most 64,000,000 pixels"),
        ((9, 9), "cut short"),
    ],
)
def test_limits_are_refused_from_the_header(shape, cause, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "huge.npz", "w") as archive, archive.open("x_train.npy", "w") as member:
        np.lib.format.write_array_header_2_0(member, {"descr": "|u1", "fortran_order": True, "shape": shape})
    with pytest.raises(InputError, match=cause):
        data.load(path, task="reconstruction")


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"x_train": X / 127.5 - 1}, "standardised"),
        ({"x_train": (X - 128.0) / 50}, "standardised"),
        ({"x_train": X / 255 - 0.13}, "standardised"),
        ({"x_train": X / 230}, "clip them"),
        ({"x_train": X / 100}, "clip them"),
        ({"x_train": X / 255, "x_test": X * 1.0, "y_test": Y}, "all pixels from 0 to 1 or all"),
        ({"x_train": np.uint16(X)}, "save it as uint8"),
        ({"x_train": X * 16.0}, "received 0 to 4080"),
        ({"x_train": np.where(X[-1, 0, 0] == X, np.nan, X)}, "finite"),
        ({"x_train": np.zeros((60, 3, 8, 8))}, "height, width, 1 or 3"),
        ({"y_train": Y[1:]}, "expected 59 rows"),
        ({"y_train": Y / 2}, "whole numbers"),
        ({"y_train": np.ones((60, 3))}, "one-hot"),
        ({"y_train": Y.astype(object)}, r"astype\(str\)"),
        ({"y_test": Y}, "x_test with y_test"),
        ({"x_test": np.zeros((1, 20)), "y_test": [0]}, "expected grey images of 5 x 4, received vectors"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_cause(load, arrays, cause):
    with pytest.raises(InputError, match=cause):
        load(**arrays)


def test_a_damaged_file_is_named(load, tmp_path):
    load()
    (path := tmp_path / "data.npz").write_bytes(path.read_bytes()[:-50])
    with pytest.raises(InputError, match=r"data\.npz can't be read"):
        data.load(path)
