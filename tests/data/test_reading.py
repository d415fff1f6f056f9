"""Depth, polarity and transparency, which are settled once for a training set."""

import json
import struct

import numpy as np
import pytest
import tifffile
from PIL import Image

from vdb_tf import data
from vdb_tf.data.decoding import decode
from vdb_tf.errors import InputError

INK = np.random.default_rng(0).integers(256, size=(12, 6, 8), dtype=np.uint8)
INK[1] //= 4  # A dim image, which must stay dim
SHAPE = (6, 8, 1)


def save(image, path, **options):
    Image.fromarray(image).save(path, **options)


@pytest.fixture
def load(tmp_path):
    """Saves images in two classes, and gives them as they are read, in order, and how they were read."""

    def load(images, suffix="png", save=save, **options):
        for row, image in enumerate(images):
            (folder := tmp_path / "set" / ("test" if row > 9 else "train") / "ab"[row > 4]).mkdir(0o777, True, True)
            save(image, folder / f"{row}.{suffix}", **options)
        dataset = data.load(tmp_path / "set")
        reading = data.Reading.of(json.loads(json.dumps(dataset.describe())))
        return np.concatenate([dataset.train.images, dataset.test.images]).squeeze(), reading

    return load


def drawing(shade, alpha):
    return np.stack([np.full_like(alpha, shade), alpha], axis=-1)


@pytest.mark.parametrize("suffix", ["png", "tif", "pgm"])
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_the_bits_in_use_are_found_for_the_whole_set(load, bits, suffix, tmp_path):
    images, reading = load(np.uint16(INK) << bits - 8, suffix)
    np.testing.assert_array_equal(images, INK)
    dim = data.read_inputs(tmp_path / f"set/train/a/1.{suffix}", SHAPE, reading=reading).images
    np.testing.assert_array_equal(dim.squeeze(), INK[1])


@pytest.mark.parametrize("options", [{}, {"byteorder": ">"}, {"compression": "zlib"}])
def test_twelve_bits_of_colour(load, options):
    colour = np.stack([INK, INK[::-1], ~INK], axis=-1)
    images, _ = load(np.uint16(colour) << 4, "tif", lambda image, path: tifffile.imwrite(path, image, **options))
    np.testing.assert_array_equal(images, colour)


@pytest.mark.parametrize("bits", [12, 16])
def test_a_tiff_whose_zero_is_white(load, bits):
    np.testing.assert_array_equal(load(np.uint16(INK) << bits - 8, "tif", tiffinfo={262: 0})[0], 255 - INK)


def test_a_dim_set_keeps_the_white_level_that_its_tiffs_give(load):
    np.testing.assert_array_equal(load(np.uint16(INK // 8) << 4, "tif", tiffinfo={281: 4095})[0], INK // 8)


def test_a_declared_depth_needs_no_training_set(tmp_path):
    (tmp_path / "ten.pgm").write_bytes(b"P5 2 1 1023 " + struct.pack(">2H", 128, 64))
    tags = {256: 2, 257: 1, 258: 12, 262: 1, 273: 8, 279: 3}
    directory = struct.pack("<H", len(tags)) + b"".join(struct.pack("<HHII", tag, 3, 1, tags[tag]) for tag in tags)
    (tmp_path / "twelve.tif").write_bytes(b"II*\0\x0c\0\0\0" + bytes.fromhex("20010000") + directory + bytes(4))
    assert [decode(tmp_path / name).ravel().tolist() for name in ("ten.pgm", "twelve.tif")] == [[32, 16]] * 2


def test_a_stray_bright_pixel_may_not_turn_a_set_black(load):
    (images := np.uint16(INK) << 4)[7, 0, 0] = 65_535
    with pytest.raises(InputError, match=r"11 images stay below 4,096.*these: [^,]*7\.png$"):
        load(images)


def test_dark_frames_that_were_trained_on_can_be_predicted(load, tmp_path):
    (images := np.uint16(INK) << 8)[2] = INK[2]
    _, reading = load(images)
    assert data.read_inputs(tmp_path / "set/train/a/2.png", SHAPE, reading=reading).images.max() == 0


@pytest.mark.parametrize(("shades", "ground"), [([0], 255), ([255], 0), ([215], 0), ([0, 255], 128)])
def test_the_ground_is_one_on_which_every_drawing_shows(load, shades, ground):
    shades, alpha = np.resize(shades, 12), np.where(INK > 40, INK | 128, 0)
    images, reading = load(list(map(drawing, shades, alpha, strict=True)))
    assert reading.ground == ground
    np.testing.assert_allclose(images, ground + (shades[:, None, None] - ground) * (alpha / 255), atol=0.5)


@pytest.mark.parametrize(
    ("trained_on", "later", "cause"),
    [
        (np.uint16(INK) << 4, np.uint16(INK[0]) << 8, "12 bits"),
        (np.uint16(INK) << 8, np.uint16(INK[0]), "16 bits"),
        (INK, np.uint16(INK[0]) << 4, "16 bits"),
        (INK, drawing(250, INK[0]), "blank"),
        (drawing(255, INK), drawing(0, INK[0]), "blank"),
    ],
)
def test_a_later_file_that_would_be_clipped_or_blank_is_refused(load, trained_on, later, cause, tmp_path):
    save(later, path := tmp_path / "later.png")
    with pytest.raises(InputError, match=rf"later\.png.*{cause}"):
        data.read_inputs(path, SHAPE, reading=load(trained_on)[1])


def test_a_damaged_reading_is_refused():
    with pytest.raises(InputError, match=r"config\.json"):
        data.Reading.of({"reading": {"bits": "12"}})
