"""TIFF as tifffile writes it."""

from pathlib import Path

import numpy as np
import pytest
import tifffile

from support import (
    NUMERIC_TYPES,
    axes_of,
    calibration_of,
    check_source,
    noise,
    refusal,
    run,
    run_json,
)


def write(data, name="in.tif", **options):
    tifffile.imwrite(name, data, **({"photometric": "minisblack", "metadata": None} | options))
    return name


@pytest.mark.parametrize("byteorder", "<>")
@pytest.mark.parametrize("dtype", NUMERIC_TYPES)
def test_every_sample_type(dtype, byteorder):
    data = noise((3, 19, 23), dtype)
    check_source(write(data, byteorder=byteorder), data)
    check_source(write(data, byteorder=byteorder, compression="zlib", rowsperstrip=7), data)


@pytest.mark.parametrize(
    "layout", [{"rowsperstrip": 5}, {"tile": (16, 32), "bigtiff": True}], ids=["strips", "tiles"]
)
@pytest.mark.parametrize(
    "compression", [None, "lzw", "zlib", "deflate", "packbits", "zstd", "lzma", "lerc"]
)
def test_every_lossless_compression(compression, layout):
    data = noise((2, 37, 41)) >> 6
    predictor = compression in ("lzw", "zstd")
    check_source(write(data, compression=compression, predictor=predictor, **layout), data)


@pytest.mark.parametrize("byteorder", "<>")
@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint32", "float32"])
def test_predictors(dtype, byteorder):
    data = noise((2, 37, 41, 3), dtype)
    options = {"predictor": True, "byteorder": byteorder, "photometric": "rgb"}
    check_source(write(data, compression="zlib", rowsperstrip=5, **options), data)
    planar = data.transpose(0, 3, 1, 2)
    name = write(planar, compression="zstd", tile=(16, 32), planarconfig="separate", **options)
    check_source(name, planar)


def test_only_some_pages_have_a_predictor():
    data = noise((4, 19, 23))
    with tifffile.TiffWriter("in.tif") as tiff:
        for number, plane in enumerate(data):
            tiff.write(plane, compression="lzw", predictor=number % 2 == 0, metadata=None)
    check_source("in.tif", data)


def test_jpeg_and_webp():
    data = np.broadcast_to(np.arange(48, dtype="uint8")[:, None] * np.uint8([1, 3, 5]), (32, 48, 3))
    check_source(write(data, photometric="rgb", compression="webp"), data)
    name = write(data, photometric="rgb", compression="jpeg", tile=(16, 16))
    decoded = np.frombuffer(run("cat", name).stdout, "uint8").reshape(data.shape)
    np.testing.assert_allclose(decoded, data, atol=6)


@pytest.mark.parametrize(
    "options", [{}, {"compression": "lzw", "rowsperstrip": 4}, {"tile": (16, 16)}]
)
def test_samples_interleaved_or_planar(options):
    data = noise((2, 19, 23, 3), "uint8")
    assert axes_of(check_source(write(data, photometric="rgb", **options), data)) == "zyxc"
    planar = data.transpose(0, 3, 1, 2)
    name = write(planar, photometric="rgb", planarconfig="separate", **options)
    assert axes_of(check_source(name, planar)) == "zcyx"


@pytest.mark.parametrize(
    ("bits", "dtype"), [(2, "uint8"), (4, "uint8"), (10, "uint16"), (12, "uint16"), (27, "uint32")]
)
def test_packed_samples_widen(bits, dtype):
    data = noise((9, 13), dtype) >> (np.dtype(dtype).itemsize * 8 - bits)
    digits = data[..., None] >> np.arange(bits - 1, -1, -1, dtype=dtype) & 1
    name = write(np.packbits(digits.reshape(9, -1), axis=1))
    with tifffile.TiffFile(name, mode="r+b") as tiff:
        tiff.pages[0].tags["ImageWidth"].overwrite(13)
        tiff.pages[0].tags["BitsPerSample"].overwrite(bits)
    check_source(name, data)


def test_pages_are_grouped_and_thumbnails_left_aside():
    planes, other = noise((3, 20, 28)), noise((9, 9), "uint8")
    with tifffile.TiffWriter("in.tif") as tiff:
        tiff.write(planes[0], rowsperstrip=3)
        tiff.write(planes[0, ::4, ::4], subfiletype=1)
        tiff.write(planes[1], tile=(16, 16), compression="lzw")
        tiff.write(other)
        tiff.write(planes[2], compression="zlib")
    assert run_json("info", "in.tif")["arrays"] == ["0", "1"]
    assert "--array" in refusal("cat", "in.tif")
    check_source("in.tif", other, "--array", 1)
    check_source("in.tif", planes, "--array", 0)
    assert (
        "array 1"
        in run("verify", "--whole", "in.tif", "checked.zarr", "--array", 0, status=1).stderr
    )


@pytest.mark.parametrize("truncate", [False, True], ids=["pages", "one-ifd"])
def test_imagej_hyperstack(truncate):
    data = noise((2, 4, 3, 9, 13))
    described = {"axes": "TZCYX", "spacing": 0.75, "unit": r"\u00B5m", "finterval": 2}
    name = write(
        data, imagej=True, byteorder=">", truncate=truncate, resolution=(8, 4), metadata=described
    )
    info = check_source(name, data)
    assert axes_of(info) == "tzcyx"
    assert calibration_of(info) == {
        "t": (2, "second"),
        "z": (0.75, "micrometer"),
        "y": (0.25, "micrometer"),
        "x": (0.125, "micrometer"),
    }
    Path(name).write_bytes(Path(name).read_bytes()[:4000])
    assert "truncated" in refusal("cat", name)


def test_ome_tiff_with_levels_and_two_images():
    first, second = noise((3, 2, 32, 48)), noise((9, 13), "uint8")
    described = {"axes": "ZCYX", "PhysicalSizeX": 0.5, "Channel": {"Name": ["DAPI", "\u03b1"]}}
    with tifffile.TiffWriter("in.ome.tif") as tiff:
        tiff.write(first, subifds=1, photometric="minisblack", metadata=described)
        tiff.write(first[..., ::2, ::2], subfiletype=1, photometric="minisblack")
        tiff.write(second)
    info = check_source("in.ome.tif", first, "--array", 0)
    assert (axes_of(info), info["channels"]) == ("zcyx", ["DAPI", "\u03b1"])
    coarse = check_source("in.ome.tif", first[..., ::2, ::2], "--array", 0, "--level", 1)
    assert calibration_of(coarse) == {"x": (1, "micrometer")}
    check_source("in.ome.tif", second, "--array", 1)
    check_source("in.ome.tif", first.reshape(6, 32, 48), "--array", "pages:0")


def test_tifffile_shape_description():
    data = noise((2, 1, 5, 9, 13))
    assert axes_of(check_source(write(data, metadata={"axes": "TCZYX"}), data)) == "tczyx"
    assert axes_of(check_source(write(data[:, 0], metadata={}), data[:, 0])) == "czyx"


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_file_cut_anywhere_is_refused(compression):
    with tifffile.TiffWriter("whole.tif") as tiff:
        for plane in noise((4, 20, 24)):
            tiff.write(plane, compression=compression, metadata=None)
    content = Path("whole.tif").read_bytes()
    for length in range(5, len(content), 131):
        Path("cut.tif").write_bytes(content[:length])
        assert "cut.tif" in refusal("convert", "cut.tif", "out.zarr")
    assert not list(Path().glob("out*"))


def test_a_corrupt_strip_is_refused():
    content = bytearray(Path(write(noise((64, 64)) >> 9, compression="zlib")).read_bytes())
    content[-500] ^= 0x10
    Path("in.tif").write_bytes(content)
    assert "strip 0" in refusal("convert", "in.tif", "out.zarr")
    assert not list(Path().glob("out*"))


@pytest.mark.parametrize(
    ("shape", "axes"),
    [((7, 1, 50), "TYX"), ((1, 50), "YX"), ((20, 30, 7), "YXC"), ((9, 8, 7), "XYZ")],
)
def test_the_described_axes_hold_however_the_pages_fall(shape, axes):
    data = noise(shape)
    assert axes_of(check_source(write(data, metadata={"axes": axes}), data)) == axes.lower()


def test_planes_without_a_directory_are_never_dropped_in_silence():
    data = noise((9, 20, 30))
    name = write(data, imagej=True, truncate=True, metadata={"axes": "ZYX"})
    Path(name).write_bytes(Path(name).read_bytes()[:-8500])
    assert "1 of the 9 planes" in refusal("cat", name)
    check_source(name, data[0], "--array", "pages")
    with tifffile.TiffWriter(name) as tiff:
        for _ in range(2):
            tiff.write(data, truncate=True)
    assert "several stacks" in refusal("cat", name)


def test_a_compression_that_libtiff_lacks_is_named():
    assert "PNG" in refusal("cat", write(noise((9, 9)), compression="png"))
