"""The generators' parts, against other libraries, plain loops and tabulated values."""

import io

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage import color, feature, transform

from vdb_tf import data
from vdb_tf.corruptions import corrupt
from vdb_tf.corruptions.generators import blur, colour, edges, filters, weather


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def pictures(rng):
    return rng.integers(256, size=(4, 32, 32, 3), dtype=np.uint8)


@pytest.fixture(scope="module")
def digits():
    return data.load("mnist_sample").test.images[:40]


def test_canny_is_scikit_images(digits):
    expected = [255 * feature.canny(digit[..., 0] / 255) for digit in digits]
    assert np.array_equal(corrupt(digits, "mnist_c", "canny_edges")[..., 0], expected)


def test_hsv_rounds_as_scikit_image_does(pictures):
    x = np.concatenate([pictures, pictures // 128 * 255]) / 255  # With greys, and ties between channels.
    brighter, richer = color.rgb2hsv(x), color.rgb2hsv(x)
    brighter[..., 2] = np.minimum(brighter[..., 2] + 0.3, 1)
    richer[..., 1] = np.minimum(richer[..., 1] * 2 + 0.1, 1)
    assert np.array_equal(colour.brighten(x, 0.3), color.hsv2rgb(brighter))
    assert np.array_equal(colour.saturate(x, 2, 0.1), color.hsv2rgb(richer))


@pytest.mark.parametrize(("severity", "side"), [(1, 30), (2, 28), (3, 27), (4, 24), (5, 20)])
def test_pixelate_is_pillows_box_filter(pictures, severity, side):
    box = Image.Resampling.BOX
    expected = [Image.fromarray(image).resize((side, side), box).resize((32, 32), box) for image in pictures]
    assert np.array_equal(corrupt(pictures, "cifar10_c", "pixelate", severity), np.stack(expected))


@pytest.mark.parametrize(("severity", "quality"), [(1, 80), (2, 65), (3, 58), (4, 50), (5, 40)])
def test_jpeg_is_pillows_where_there_is_no_chroma_to_resample(pictures, severity, quality):
    grey, encoded = pictures[0, ..., :1].repeat(3, axis=2), io.BytesIO()
    Image.fromarray(grey).save(encoded, "JPEG", quality=quality)
    assert np.array_equal(corrupt(grey, "cifar10_c", "jpeg_compression", severity), Image.open(encoded))


@pytest.mark.parametrize(
    ("radius", "sigma", "centre", "side", "corner"),
    [(0.3, 0.4, 0.844973, 0.037126, 0.001631), (1, 0.2, 0.2, 0.2, 0), (1.5, 0.1, 1 / 9, 1 / 9, 1 / 9)],
)
def test_defocus_has_opencvs_kernel(radius, sigma, centre, side, corner):
    point = np.pad([[1.0]], 3)[None, ..., None]
    expected = np.pad([[corner, side, corner], [side, centre, side], [corner, side, corner]], 2)
    np.testing.assert_allclose(blur.defocus(point, radius, sigma)[0, ..., 0], expected, atol=3e-6)


@pytest.mark.parametrize(
    ("factor", "crop", "enlarged"), [(1.01, 32, 32), (1.06, 31, 33), (1.25, 26, 32), (2.25, 15, 34)]
)
def test_zoom_is_scipys(pictures, factor, crop, enlarged):
    start, trim = (32 - crop) // 2, (enlarged - 32) // 2
    centre = pictures[:, start : start + crop, start : start + crop] / 255
    expected = ndimage.zoom(centre, (1, factor, factor, 1), order=1, mode="nearest")
    zoomed = filters.apply_matrix(filters.zoom_matrix(32, factor), pictures / 255)
    assert expected.shape[1] == enlarged
    np.testing.assert_allclose(zoomed, expected[:, trim : trim + 32, trim : trim + 32], atol=1e-12)


def test_a_smear_trails_to_one_side_along_each_images_own_angle():
    point = np.pad([[255]], 4)[None, ..., None].repeat(2, axis=0)
    level, upright = filters.smear(point, radius=1, sigma=1, degrees=np.array([0, -90]))[..., 0]
    trail = [0, 0, 19, 88, 146, 0, 0, 0, 0]  # 255 · (e⁻², e^−½, 1) / 1.742
    assert level[4].tolist() == trail
    assert upright[::-1, 4].tolist() == trail
    assert level.sum() == upright.sum() == sum(trail)


@pytest.mark.parametrize("name", ["rotate", "shear"])
def test_affine_maps_are_scikit_images_with_either_sign(digits, name):
    def warp(angle):
        sin, cos = np.sin(angle), np.cos(angle)
        matrix = np.eye(3)
        matrix[:2, :2] = [[cos, -sin], [sin, cos]] if name == "rotate" else [[1, -sin], [0, cos]]
        matrix[:2, 2] = 13.5 - matrix[:2, :2] @ [13.5, 13.5]
        return 255 * np.stack([transform.warp(digit / 255, matrix, order=1) for digit in digits])

    corrupted = corrupt(digits, "mnist_c", name)
    left, right = (np.abs(corrupted - warp(angle)).max(axis=(1, 2, 3)) <= 1 for angle in (-0.4, 0.4))
    assert (left ^ right).all()
    assert 10 <= left.sum() <= 30


def test_translation_is_three_pixels_along_every_diagonal():
    points = np.zeros((40, 28, 28), np.uint8)
    points[:, 10, 20] = 255
    _, rows, columns = corrupt(points, "mnist_c", "translate").nonzero()
    assert set(zip(rows, columns, strict=True)) == {(7, 17), (7, 23), (13, 17), (13, 23)}


def test_lines_keep_to_their_columns():
    black = np.zeros((50, 28, 28), np.uint8)
    dotted, zigzag = (corrupt(black, "mnist_c", name).any(axis=(0, 1)) for name in ("dotted_line", "zigzag"))
    assert np.flatnonzero(dotted).tolist() == [2, 3, 6, 7, 10, 11, 14, 15, 18, 19, 22, 23, 26]
    assert np.flatnonzero(zigzag).tolist() == list(range(2, 26))


def test_mnist_glass_permutes_the_pixels_but_cifar_glass_copies_them(rng):
    ramp = np.arange(256).reshape(1, 16, 16, 1)
    swapped, copied = (
        np.round(255 * glass(ramp / 255, rng, sigma=0.05, passes=1))
        for glass in (blur.glass_by_swapping, blur.glass_by_copying)
    )
    assert (swapped != ramp).mean() > 0.3
    assert np.array_equal(np.sort(swapped, axis=None), ramp.ravel())
    assert set((ramp - copied).ravel()) == {0, 1, 16, 17}
    assert np.array_equal(copied[:, :2], ramp[:, :2])


def test_plasma_spans_the_unit_interval_and_wraps_around(rng):
    maps = weather.plasma(rng, count=200, size=32, decay=2)
    assert (maps.min(axis=(1, 2)) == 0).all()
    assert (maps.max(axis=(1, 2)) == 1).all()
    seam, first_step = (np.abs(maps[:, 0] - maps[:, row]).mean() for row in (-1, 1))
    assert seam == pytest.approx(first_step, rel=0.1)


@pytest.mark.parametrize("photograph", weather.PHOTOGRAPHS)
def test_the_frost_stand_in_has_the_photographs_statistics(rng, photograph):
    patches = weather.frost_patches(rng, photograph, count=1000, size=32)
    grey = patches.mean(axis=3)
    texture = grey - grey.mean(axis=(1, 2), keepdims=True)
    correlation = [(texture[..., lag:] * texture[..., :-lag]).mean() / texture.var() for lag in (1, 2, 4, 8)]
    assert patches.mean(axis=(0, 1, 2)) == pytest.approx(photograph.colour, abs=2)
    assert grey.mean(axis=(1, 2)).std() == pytest.approx(photograph.deviation_between, rel=0.1)
    assert texture.std() == pytest.approx(photograph.deviation_within, rel=0.05)
    assert correlation == pytest.approx(photograph.autocorrelation, abs=0.05)


def test_chamfer_distance_is_near_the_euclidean_and_capped(rng):
    marks = rng.random((3, 32, 32)) < [[[0.02]], [[0.003]], [[0]]]
    distance = edges.chamfer_distance(marks, limit=20)
    for index in (0, 1):
        exact = ndimage.distance_transform_edt(~marks[index]).clip(max=20)
        np.testing.assert_allclose(distance[index], exact, rtol=0.02)
    assert (distance[2] == 20).all()


def test_coarse_canny_marks_one_side_of_a_strong_step_and_ignores_a_weak_one():
    step = np.tile(np.arange(8) >= 4, (8, 1)).astype(float)
    strong, upright, weak = edges.coarse_canny(np.stack([38 * step, 38 * step.T, 37 * step]), 50, 150)
    assert np.array_equal(strong, np.tile(np.arange(8) == 3, (8, 1)))  # Sobel's gain is 4: 152 against 148.
    assert np.array_equal(upright, strong.T)
    assert not weak.any()
