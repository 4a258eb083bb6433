"""--codec copy from and to TIFF. Pillow and vips read through libtiff."""

import subprocess

import numcodecs
import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image

from copies import V2, check_zarr, copy, refused_copy, zarr_chunks
from formulas import next_level
from support import assert_same, noise, run, run_json

RGB = (np.indices((100, 140, 3)).sum(0) + noise((100, 140, 3), "uint8") % 16).astype("uint8")
GREY = noise((3, 40, 50)) % 100
TILE = {"tile": (32, 48), "metadata": None}


def stored_tiles(path, level=0, series=0):
    with tifffile.TiffFile(path) as tiff, open(path, "rb") as file:
        whole = file.read()
        return [
            whole[at : at + size]
            for page in tiff.series[series].levels[level].pages
            for at, size in zip(page.dataoffsets, page.databytecounts, strict=True)
        ]


def by_libtiff(path):
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB"))


def check_copy(source, output, level=0):
    assert stored_tiles(output, level) == stored_tiles(source, level)
    assert_same(tifffile.imread(output, level=level), tifffile.imread(source, level=level))


def save_with_vips(path, *options):
    """libtiff keeps the JPEG tables apart from the tiles."""
    tifffile.imwrite("plain.tif", RGB)
    tiles = ["--tile", "--tile-width", "32", "--tile-height", "32", "--compression", "jpeg"]
    subprocess.run(["vips", "tiffsave", "plain.tif", path, *tiles, *options], check=True)


@pytest.mark.parametrize(
    "options",
    [
        {"subsampling": (2, 2)},
        {"subsampling": (2, 1)},
        {"subsampling": (1, 1)},
        {"compressionargs": {"outcolorspace": "rgb"}, "subsampling": (1, 1), "byteorder": ">"},
    ],
)
def test_jpeg_tiles_keep_their_colours(options):
    tifffile.imwrite("in.tif", RGB, photometric="rgb", compression="jpeg", **TILE, **options)
    copy("in.tif", "out.ome.tif", "--levels", "1")
    check_copy("in.tif", "out.ome.tif")
    assert_same(by_libtiff("out.ome.tif"), by_libtiff("in.tif"))


@pytest.mark.parametrize("options", [[], ["--rgbjpeg"]])
def test_a_pyramid_keeps_its_levels_and_tables(options):
    save_with_vips("in.tif", "--pyramid", "--subifd", *options)
    for again in ([], ["--overwrite"]):
        assert "made" not in copy("in.tif", "out.ome.tif", *again)
    assert run_json("info", "out.ome.tif")["levels"] == run_json("info", "in.tif")["levels"]
    for level in range(3):
        check_copy("in.tif", "out.ome.tif", level)
    assert_same(by_libtiff("out.ome.tif"), by_libtiff("in.tif"))
    run("verify", "in.tif", "out.ome.tif", "--whole")


def test_levels_are_made_from_jpeg_tiles():
    save_with_vips("in.tif")
    assert "levels are made" in copy("in.tif", "out.ome.tif")
    check_copy("in.tif", "out.ome.tif")
    full = np.frombuffer(run("cat", "in.tif").stdout, "uint8").reshape(RGB.shape)
    assert_same(tifffile.imread("out.ome.tif", level=1), next_level(full, (2, 2, 1), "mean"))


def test_pages_with_other_tables_take_them_into_their_tiles():
    names = ["rough.tif", "fine.tif"]
    with tifffile.TiffWriter("in.tif") as tiff:
        for name, quality in zip(names, ("30", "80"), strict=True):
            save_with_vips(name, "--Q", quality)
            with tifffile.TiffFile(name) as one:
                tables = one.pages[0].jpegtables
            settings = {"shape": RGB.shape, "dtype": "uint8", "tile": (32, 32), "metadata": None}
            tiff.write(iter(stored_tiles(name)), compression="jpeg", jpegtables=tables, **settings)
    copy("in.tif", "out.ome.tif", "--levels", "1")
    assert_same(tifffile.imread("out.ome.tif"), np.stack([tifffile.imread(n) for n in names]))
    assert_same(by_libtiff("out.ome.tif"), by_libtiff("rough.tif"))
    for found, tile in zip(stored_tiles("out.ome.tif"), stored_tiles("in.tif"), strict=True):
        assert found.endswith(tile[2:])


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (GREY, {"compression": "lzw", "predictor": True}),
        (GREY.astype("float32"), {"compression": "zlib", "predictor": True}),
        (GREY.astype("uint8"), {"compression": "jpeg", "planarconfig": "separate"}),
        (GREY, {}),
    ],
)
def test_other_tiles(data, options):
    tifffile.imwrite("in.tif", data, photometric="minisblack", **TILE, **options)
    copy("in.tif", "out.tif")
    check_copy("in.tif", "out.tif")


@pytest.mark.parametrize(("compression", "stays_absent"), [("zlib", False), ("lzw", True)])
def test_absent_tiles_read_as_zero(compression, stays_absent):
    tile = GREY[0, :32, :48]
    settings = {"shape": (64, 48), "dtype": "uint16", "compression": compression, "predictor": True}
    tifffile.imwrite("in.tif", iter([tile, None]), **settings, **TILE)
    copy("in.tif", "out.tif")
    assert_same(tifffile.imread("out.tif"), np.vstack([tile, np.zeros_like(tile)]))
    assert (stored_tiles("out.tif")[1] == b"") == stays_absent


def test_deflate_goes_between_tiff_and_zarr():
    tifffile.imwrite("in.tif", RGB, compression="zlib", **TILE)
    copy("in.tif", "out.zarr", *V2)
    assert list(zarr_chunks("out.zarr").values()) == stored_tiles("in.tif")
    check_zarr("out.zarr", RGB)

    options = {"chunks": (16, 16), "compressors": numcodecs.Zlib(), "zarr_format": 2}
    array = zarr.create_array("in.zarr", shape=(20, 30), dtype="uint8", fill_value=9, **options)
    array[:16] = RGB[:16, :30, 0]
    copy("in.zarr", "out.tif")
    assert stored_tiles("out.tif")[:2] == list(zarr_chunks("in.zarr").values())
    assert_same(by_libtiff("out.tif")[..., 0], array[...])


def test_what_a_tiff_cannot_hold_is_refused():
    tifffile.imwrite("jpeg.tif", RGB, compression="jpeg", **TILE)
    for version in ([], V2):
        message = refused_copy("jpeg.tif", "out.ome.zarr", *version)
        assert "jpeg; write a TIFF" in message and "--ngff" not in message
    assert "no TIFF tiles" in refused_copy("jpeg.tif", "out.tif", "--order", "cyx")
    assert "rows" in refused_copy("jpeg.tif", "out.tif", "--order", "xyc")
    assert "--select" in refused_copy("jpeg.tif", "out.tif", "--select", "c=0")
    tifffile.imwrite("strips.tif", RGB, compression="jpeg")
    assert "has none" in refused_copy("strips.tif", "out.ome.tif")
    tifffile.imwrite("big.tif", GREY[0], byteorder=">", compression="zlib", **TILE)
    assert "big-endian" in refused_copy("big.tif", "out.ome.tif")
    tifffile.imwrite("bits.tif", GREY[0] > 50, **TILE)
    assert "1 bits" in refused_copy("bits.tif", "out.tif")


def test_a_slide_keeps_its_levels_and_their_scale():
    with tifffile.TiffWriter("in.svs") as tiff:
        options = {"compression": "jpeg", "description": "Aperio|MPP = 0.25", **TILE}
        tiff.write(RGB, **options)
        tiff.write(RGB[::10, ::10], description="Aperio\nthumbnail", metadata=None)
        tiff.write(RGB[::4, ::4], **options)
    assert "made" not in copy("in.svs", "out.ome.tif")
    for level in range(2):
        check_copy("in.svs", "out.ome.tif", level)
    assert run_json("info", "out.ome.tif", "--level", "1")["axes"][1]["scale"] == 1
