import subprocess
from pathlib import Path

import numpy as np
import ome_types
import pytest
import tifffile

from support import NUMERIC_TYPES, assert_same, noise, refusal, run, run_json, saved


@pytest.mark.parametrize("codec", ["gzip", "zstd", "none"])
@pytest.mark.parametrize("dtype", NUMERIC_TYPES)
def test_every_type(dtype, codec):
    data = noise((3, 37, 43), dtype)
    options = ["--chunk", "16,32", "--codec", codec, "--levels", "3", "--downsample", "nearest"]
    run("convert", saved(data), "out.tif", *options, "--verify")
    with tifffile.TiffFile("out.tif") as file:
        assert not file.is_bigtiff and file.pages.first.tile == (16, 32)
        assert_same(file.asarray(), data)
        assert_same(file.pages[2].pages[1].asarray(), data[2, ::4, ::4])


def test_ome_tiff_is_a_valid_pyramid():
    data = noise((2, 3, 600, 1100))
    options = ["--axes", "czyx", "--channels", "a,b", "--scale", "z=2um,y=5nm,x=5nm"]
    run("convert", saved(data), "out.ome.tif", *options, "--downsample", "nearest", "--verify")
    with tifffile.TiffFile("out.ome.tif") as file:
        assert (file.series[0].kind, file.series[0].axes) == ("ome", "CZYX")
        for n, level in enumerate(file.series[0].levels):
            assert_same(level.asarray(), data[..., :: 2**n, :: 2**n])
        assert n == 2
    pixels = ome_types.from_tiff("out.ome.tif", validate=True).images[0].pixels
    assert (pixels.physical_size_x, pixels.physical_size_x_unit.value) == (5, "nm")
    assert [channel.name for channel in pixels.channels] == ["a", "b"]
    subprocess.run(["vips", "rawsave", "out.ome.tif[page=4,subifd=0]", "plane"], check=True)
    assert Path("plane").read_bytes() == data[1, 1, ::2, ::2].tobytes()


@pytest.mark.parametrize("name", ["out.tif", "out.ome.tif"])
def test_rgb_stays_interleaved(name):
    data = noise((50, 70, 3), "uint8")
    run("convert", saved(data), name, "--axes", "yxc", "--levels", "3", "--verify")
    with tifffile.TiffFile(name) as file:
        assert file.pages.first.photometric == tifffile.PHOTOMETRIC.RGB
        assert_same(file.asarray(), data)
    subprocess.run(["vips", "rawsave", name, "pixels"], check=True)
    assert Path("pixels").read_bytes() == data.tobytes()


@pytest.mark.parametrize("shape", [(1, 1, 1, 9, 9), (2, 1, 9, 1), (1, 1), (3, 1, 5)])
@pytest.mark.parametrize("name", ["out.tif", "out.ome.tif"])
def test_axes_of_length_one_come_back(name, shape):
    run("convert", saved(noise(shape)), name, "--verify")
    assert run_json("info", name)["shape"] == list(shape)


def test_a_stream_becomes_pages():
    data = noise((7, 40, 50))
    options = ["--shape", "auto,40,50", "--dtype", "uint16", "--axes", "tyx", "--levels", "3"]
    run("convert", "-", "out.ome.tif", *options, "--verify", stdin=data.tobytes())
    assert_same(tifffile.imread("out.ome.tif"), data)


@pytest.mark.stress
def test_bigtiff_past_four_gibibytes():
    data = noise((1, 600, 700))
    run("convert", saved(data), "out.tif", "--pad-to", "130,4096,4096", "--codec", "none")
    with tifffile.TiffFile("out.tif") as file:
        assert file.is_bigtiff and not file.pages[129].asarray().any()
        assert_same(file.pages[0].asarray()[:600, :700], data[0])


@pytest.mark.parametrize(
    ("name", "data", "options", "cause"),
    [
        ("out.tif", np.zeros((2, 40, 40)), ["--chunk", "2,16,16"], "one plane"),
        ("out.tif", np.zeros((40, 40)), ["--chunk", "20,20"], "multiples of 16"),
        ("out.tif", np.zeros((40, 40)), ["--codec", "blosc-lz4"], "gzip, zstd or none"),
        ("out.tif", np.zeros(40), [], "holds images"),
        ("out.ome.tif", np.zeros((4, 4, 4)), ["--levels", "2", "--halve", "zyx"], "--halve"),
        ("out.ome.tif", np.zeros((4, 4), "int64"), [], "cannot hold int64"),
        ("out.ome.tif", np.zeros((4, 4, 4)), ["--axes", "angle,y,x"], "--axes"),
    ],
)
def test_refusals(name, data, options, cause):
    assert cause in refusal("convert", saved(data), name, *options)


@pytest.mark.parametrize(
    ("shape", "settings"),
    [
        ((20, 30), {"photometric": "palette", "colormap": noise((3, 256))}),
        ((20, 30), {"photometric": "miniswhite"}),
        ((20, 30, 4), {"photometric": "separated"}),
        ((20, 30, 4), {"photometric": "rgb", "extrasamples": ["unassalpha"]}),
    ],
)
def test_the_meaning_of_samples_travels(shape, settings):
    tags = [(33550, "d", 3, (0.5, 0.5, 0), True)]
    tifffile.imwrite("in.tif", noise(shape, "uint8"), byteorder=">", extratags=tags, **settings)
    run("convert", "in.tif", "between.zarr")
    run("convert", "between.zarr", "out.tif")
    with tifffile.TiffFile("in.tif") as before, tifffile.TiffFile("out.tif") as after:
        for name in ("photometric", "extrasamples", "colormap"):
            assert np.array_equal(getattr(before.pages[0], name), getattr(after.pages[0], name))
        assert after.shaped_metadata[0]["dicer"]["source"]["tiff_tags"]["33550"] == [0.5, 0.5, 0]
