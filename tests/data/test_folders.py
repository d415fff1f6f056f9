import os
import shutil
import unicodedata

import numpy as np
import pytest
from PIL import Image

from vdb_tf import Settings, data
from vdb_tf.data import storage
from vdb_tf.errors import InputError

CLASSES = ("2", "10", "café au lait")
IMAGES = np.random.default_rng(0).integers(256, size=(3, 10, 6, 8), dtype=np.uint8)


def plain(image, path):
    image.save(path.with_suffix(".png"))


def write(root, rows=range(10), save=plain, classes=CLASSES):
    for name, images in zip(classes, IMAGES, strict=False):
        (root / name).mkdir(parents=True)
        for row in rows:
            save(Image.fromarray(images[row]), root / name / str(row))
    return root


def as_people_save_it(image, path):
    (turned := Image.Exif())[0x0112] = 6
    image, name, options = [
        (image.convert("RGB"), "my photo.PNG", {}),
        (image.convert("RGBA"), "фото.png", {}),
        (image.convert("P"), "palette.gif", {}),
        (image.convert("LA"), "with.dots.Png", {}),
        (Image.fromarray(np.asarray(image) * np.uint16(257)), "deep.png", {}),
        (image.transpose(Image.Transpose.ROTATE_90), "turned.png", {"exif": turned}),
        (image.resize((24, 12), Image.Resampling.NEAREST), "large.png", {}),
        (image, "misnamed.JPG", {"format": "PNG"}),
        (image, "day two/nested.bmp", {}),
        (image, "scan.TIFF", {}),
    ][int(path.name)]
    (path.parent / name).parent.mkdir(exist_ok=True)
    image.save(path.parent / name, **options)


def test_a_folder_as_people_have_it_equals_a_clean_one(tmp_path, notes):
    decomposed = [unicodedata.normalize("NFD", name) for name in CLASSES]
    messy = write(tmp_path / "my data", save=as_people_save_it, classes=decomposed)
    for litter in (
        ".DS_Store",
        "2/Thumbs.db",
        "2/._deep.png",
        "__MACOSX/2/a.png",
        ".ipynb_checkpoints/a.png",
        "2/a.txt",
    ):
        (messy / litter).parent.mkdir(parents=True, exist_ok=True)
        (messy / litter).write_text("litter")
    dataset = data.load(messy)
    assert (dataset.class_names, dataset.input_shape) == (CLASSES, (6, 8, 1))
    assert [cause in note for cause, note in zip(["2/a.txt", "resized 3 of 30", "6 examples"], notes, strict=True)] == [
        True
    ] * 3
    assert dataset.fingerprint == data.load(write(tmp_path / "clean")).fingerprint
    for split in dataset.splits.values():
        for image, label in zip(split.images, split.labels, strict=True):
            assert (IMAGES[label] == image[..., 0]).all(axis=(1, 2)).any()


def test_one_colour_image_makes_a_colour_set_and_a_change_is_seen(tmp_path):
    assert data.load(write(tmp_path), image_size=4).input_shape == (4, 4, 1)
    Image.new("RGB", (8, 6), "red").quantize().save(tmp_path / "10/9.png")
    assert data.load(tmp_path, image_size=4).input_shape == (4, 4, 3)


@pytest.mark.parametrize(
    "names", ["train val test", "Training Validation Testing", "TRAIN_SET valid test-set", "seg_train val2017 TestImgs"]
)
def test_splits_are_found_however_spelt_and_the_test_split_may_lack_a_class(names, tmp_path):
    train, validation, test = (tmp_path / name for name in names.split())
    write(train, range(6)), write(validation, [6]), write(test, range(7, 10))
    shutil.rmtree(test / "2")
    dataset = data.load(tmp_path)
    assert (len(dataset.train), len(dataset.validation)) == (18, 3)
    assert dataset.test.labels.tolist() == [1, 1, 1, 2, 2, 2]
    with pytest.raises(InputError, match="its own validation split"):
        data.load(tmp_path, validation_fraction=0.2)


def test_a_run_kept_among_the_classes_is_not_one_of_them(tmp_path):
    (run := write(tmp_path) / "runs/first").mkdir(parents=True)
    for name in ("config.json", "history.csv", "training.png"):
        shutil.copy(tmp_path / "2/0.png", run / name)
    assert data.load(tmp_path).class_names == CLASSES


def test_names_that_are_not_utf_8_become_printable(tmp_path):
    write(tmp_path, classes=["a", os.fsdecode(b"caf\xe9")])
    assert data.load(tmp_path).class_names == ("a", r"caf\xe9")
    assert data.read_inputs(tmp_path, (6, 8, 1)).names[-1].endswith(r"caf\xe9/9.png")


def write_flat(folder, images):
    folder.mkdir(parents=True)
    for number, image in enumerate(images):
        plain(Image.fromarray(image), folder / str(number))


@pytest.mark.parametrize("places", ["train test", "train/train test/test", "all/train all/test"])
def test_splits_that_hold_images_directly_are_not_classes(places, tmp_path):
    train, test = (tmp_path / place for place in places.split())
    write_flat(train, IMAGES[0]), write_flat(test, IMAGES[1, :3])
    dataset = data.load(tmp_path, task="reconstruction")
    np.testing.assert_array_equal(dataset.train.images[..., 0], IMAGES[0])
    np.testing.assert_array_equal(dataset.test.images[..., 0], IMAGES[1, :3])
    with pytest.raises(InputError, match="expected labels"):
        data.load(tmp_path)


@pytest.mark.parametrize(
    "places",
    [
        "training_set/training_set test_set/test_set",
        "pets/pets/train pets/pets/test",
        "pets/seg_train/seg_train pets/seg_test",
        "train/images test/images",
    ],
)
def test_folders_that_unzipping_doubled_are_seen_through(places, tmp_path):
    for root, names in (("plain", "train test"), ("doubled", places)):
        train, test = (tmp_path / root / place for place in names.split())
        write(train, range(7)), write(test, range(7, 10))
    assert data.load(tmp_path / "doubled").fingerprint == data.load(tmp_path / "plain").fingerprint


def test_a_doubled_root_with_no_splits_is_seen_through(tmp_path):
    assert data.load(write(tmp_path / "pets/pets").parent.parent).class_names == CLASSES


@pytest.mark.parametrize("place", ["test", "test/test", "test/unknown", "test1", "seg_pred/seg_pred"])
def test_a_folder_without_labels_is_left_out_beside_labelled_splits(place, tmp_path, notes):
    write(tmp_path / "train", range(5)), write(tmp_path / "valid", [5, 6]), write_flat(tmp_path / place, IMAGES[0, 7:])
    assert [len(split) for split in data.load(tmp_path).splits.values()] == [12, 6, 3]
    assert "left out the 3 images" in notes[0]


def test_all_bad_files_are_named_at_once_in_one_line(tmp_path):
    whole = (write(tmp_path) / "2/0.png").read_bytes()
    for name, content in {"2/page.jpg": b"<html>", "10/empty.png": b"", "10/cut.png": whole[:-30]}.items():
        (tmp_path / name).write_bytes(content)
    (tmp_path / "2/link.png").symlink_to("gone.png")
    with pytest.raises(InputError, match=r"^4 files") as error:
        data.load(tmp_path)
    assert all(name in str(error.value) for name in ("page.jpg", "empty.png", "cut.png", "link.png"))
    assert "\n" not in str(error.value)


def test_only_an_autoencoder_does_without_labels(tmp_path):
    np.savez(tmp_path / "a.npz", x_train=IMAGES[0])
    sources = [str(write(tmp_path) / "2"), str(tmp_path / "a.npz")]
    folder, arrays = (data.load_for(Settings(source, network="autoencoder")) for source in sources)
    assert (len(folder.train), len(folder.test), folder.fingerprint) == (8, 2, arrays.fingerprint)
    for source in sources:
        with pytest.raises(InputError, match="expected labels"):
            data.load_for(Settings(source))


def test_a_class_may_be_called_train(tmp_path):
    assert data.load(write(tmp_path, classes=["bus", "test", "train"])).class_names == ("bus", "test", "train")


@pytest.mark.parametrize(
    ("place", "content", "cause"),
    [
        ("train/2/cut.png", slice(-30), r"cut\.png can't be read"),
        ("train/2/empty.jpg", slice(0), r"empty\.jpg can't be read"),
        ("train/2/phone.HEIC", slice(1, 20), r"phone\.HEIC can't be read"),
        ("train/loose.png", slice(None), r"class's sub-folder; received train.loose\.png"),
        ("spare/2/a.png", slice(None), r"under train, val or test; received spare"),
        ("test/Cafe/a.png", slice(None), "training lacks: 'Cafe'"),
    ],
)
def test_nothing_is_dropped_without_a_word(place, content, cause, tmp_path):
    write(tmp_path / "train")
    (tmp_path / place).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / place).write_bytes((tmp_path / "train/2/0.png").read_bytes()[content])
    with pytest.raises(InputError, match=cause):
        data.load(tmp_path)


def test_too_little_is_refused(tmp_path):
    for folder, cause in [
        (tmp_path / "absent", "does not exist"),
        (write(tmp_path / "empty", rows=[]), "expected image files"),
        (write(tmp_path / "one class", classes=["a"]), "two or more classes"),
        (write(tmp_path / "one each", rows=[0]), "two different examples"),
        (write(tmp_path / "only/test").parent, "a training split"),
    ]:
        with pytest.raises(InputError, match=cause):
            data.load(folder)


def test_a_folder_kept_on_disk_equals_one_in_memory(tmp_path, monkeypatch):
    in_memory = data.load(write(tmp_path / "a"))
    monkeypatch.setattr(storage, "IN_MEMORY_BYTES", 0)
    on_disk = data.load(write(tmp_path / "b"))
    assert isinstance(on_disk.train.take(np.arange(3)).images, storage.Stored)
    assert on_disk.fingerprint == in_memory.fingerprint
    for rows in (3, slice(2, 9), np.array([5, 0, 5])):
        np.testing.assert_array_equal(on_disk.train.images[rows], in_memory.train.images[rows])
