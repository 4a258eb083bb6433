"""The pictures that a vault's outputs carry for its page."""

from pathlib import Path

import numpy as np
import pytest
import tifffile

from support import noise, run, tree_of
from thumbnails import thumbnails_of

JPEG_ERROR = 6


@pytest.fixture(autouse=True)
def lab(in_empty_folder):
    Path("lab").mkdir()


def slope(height, width):
    """From 0 to 1, rising twice as much to the right as downwards."""
    return np.add.outer(np.linspace(0, 1 / 3, height), np.linspace(0, 2 / 3, width))


def assert_shows(picture, red, green, blue):
    expected = 255 * np.dstack(np.broadcast_arrays(red, green, blue))
    assert picture.shape == expected.shape
    assert np.abs(picture - expected).mean() < JPEG_ERROR


def test_a_thumbnail_is_the_middle_plane_in_its_proportions():
    plane = (100 + 4000 * slope(96, 192)).astype("u2")
    stack = noise((5, 96, 192))
    stack[2] = plane
    tifffile.imwrite("lab/plane.tif", plane)
    tifffile.imwrite("lab/tiny.tif", slope(16, 32).astype("f4"))
    tifffile.imwrite("lab/stack.tif", stack, imagej=True, metadata={"axes": "ZYX"})
    np.save("lab/columns.npy", np.asfortranarray(stack))
    found = thumbnails_of("lab")
    assert len(found) == 4
    for picture in found.values():
        assert_shows(picture, *[slope(32, 64)] * 3)


@pytest.mark.parametrize(("height", "side"), [(64, 64), (1280, 160)])
def test_a_photograph_keeps_its_colours(height, side):
    def colours(size):
        return slope(size, size), np.full((size, size), 0.2), 0.5 - slope(size, size) / 4

    tifffile.imwrite("lab/photo.tif", (255 * np.dstack(colours(height))).astype("u1"))
    assert_shows(thumbnails_of("lab")["photo.tif"], *colours(side))


def test_a_large_image_comes_from_its_pyramid():
    # Rows alternate, so a picture that skipped them in place of averaging would not be smooth.
    image = 2000 * slope(1280, 2560)
    image[::2] += np.where(np.arange(2560) < 1280, 1000, 0)
    image[1::2] += np.where(np.arange(2560) < 1280, 0, 1000)
    tifffile.imwrite("lab/large.tif", image.astype("u2"))
    assert_shows(thumbnails_of("lab")["large.tif"], *[slope(80, 160)] * 3)


def test_a_huge_image_without_a_pyramid_shows_only_its_centre():
    image = np.zeros((5120, 5120), "u1")
    image[1280:3840, 1280:3840] = 200
    tifffile.imwrite("lab/huge.tif", image, tile=(512, 512), compression="zstd")
    picture = thumbnails_of("lab", "--levels", "1", "--chunk", "256,256")["huge.tif"]
    assert (picture > 128).mean() >= 0.5  # of all the image, it would be a quarter


def test_what_is_no_picture_is_archived_without_one():
    np.save("lab/line.npy", noise((100,)))
    np.save("lab/opaque.npy", np.zeros((4, 4), "V3"))
    np.save("lab/unknown.npy", np.full((4, 4), np.nan))
    found = thumbnails_of("lab")
    assert (found["line.npy"], found["opaque.npy"]) == (None, None)
    assert found["unknown.npy"].max() == 0


def test_a_thumbnail_is_made_once_and_is_proved():
    tifffile.imwrite("lab/first.tif", noise((8, 9)))
    thumbnails_of("lab")
    before = tree_of("vault", ["first.tif.ome.zarr"])
    tifffile.imwrite("lab/second.tif", noise((8, 9)))
    assert all(picture is not None for picture in thumbnails_of("lab").values())
    assert tree_of("vault", ["first.tif.ome.zarr"]) == before
    run("verify", "--strict", "lab/first.tif", "vault/first.tif.ome.zarr")
    Path("vault/first.tif.ome.zarr/.dicer-rest/thumbnail.jpg").write_bytes(b"other")
    run("verify", "vault", status=1)
