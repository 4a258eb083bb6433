"""Axes, scales, units and translations mean what their format says."""

import os
import struct
import zipfile
from pathlib import Path

import h5py
import mrcfile
import numpy as np
import pytest
import tifffile
import zarr

from support import (
    assert_same,
    axes_of,
    calibration_of,
    check_source,
    metadata,
    noise,
    run,
    run_json,
    saved,
)
from writers import write_bdv

OUTPUTS = ["out.ome.zarr", "out.zarr", "out.h5", "out.ome.tif", "out.tif", "out.bin"]


def patch(name, offset, form, *values):
    with open(name, "r+b") as file:
        file.seek(offset)
        file.write(struct.pack(form, *values))


def multiscale(path):
    return metadata(path)["attributes"]["ome"]["multiscales"][0]


def test_the_bigdataviewer_xml_that_is_named_counts():
    data = noise((1, 1, 4, 8, 8))
    write_bdv("data", data, {"x": 0.4, "y": 0.4, "z": 2}, ["a"])
    os.rename("data.xml", "registered.xml")
    write_bdv("data", data, {"x": 9, "y": 9, "z": 9}, ["a"])
    assert calibration_of(run_json("info", "registered.xml"))["z"] == (2, "micrometer")
    assert calibration_of(run_json("info", "data.h5"))["z"] == (9, "micrometer")


@pytest.mark.parametrize(("sequence", "axes"), [(0, "ctzyx"), (1, "tzcyx"), (2, "tczyx")])
@pytest.mark.parametrize(("mode", "dtype"), [(0, "u1"), (6, "u2"), (7, "i4")])
def test_deltavision(sequence, axes, mode, dtype):
    extents = {"t": 2, "c": 3, "z": 4, "y": 5, "x": 6}
    data = noise([extents[axis] for axis in axes], dtype)
    Path("in.dv").write_bytes(bytes(1024) + data.tobytes())
    patch("in.dv", 0, "<4i12x3i6f3i", 6, 5, 24, mode, 1, 1, 1, 0.1, 0.1, 0.3, 90, 90, 90, 1, 2, 3)
    patch("in.dv", 96, "<h", -16224)
    patch("in.dv", 180, "<2h", 2, sequence)
    patch("in.dv", 196, "<4h", 3, 435, 525, 605)
    info = check_source("in.dv", data)
    assert (axes_of(info), info["channels"]) == (axes, ["435", "525", "605"])
    assert calibration_of(info)["z"] == (0.3, "micrometer")


@pytest.mark.parametrize(("flags", "version", "sign"), [(0, 0, -1), (4, 0, 1), (0, 20140, 1)])
def test_the_sign_of_imods_origin(flags, version, sign):
    with mrcfile.new("in.mrc", noise((3, 4, 5))) as file:
        file.voxel_size = 2
        file.header.origin = (10, 20, 30)
        file.header.nversion = version
    patch("in.mrc", 152, "<2i", 1146047817, flags)
    found = [axis["translation"] for axis in run_json("info", "in.mrc")["axes"]]
    assert found == [sign * 30, sign * 20, sign * 10]


@pytest.mark.parametrize(("is_stack", "depth"), [(True, 12), (False, 6)])
def test_a_pyramid_keeps_every_image_of_an_mrc_stack(is_stack, depth):
    with mrcfile.new("in.mrc", noise((12, 8, 8))) as file:
        file.set_image_stack() if is_stack else file.set_volume()
        file.voxel_size = 1.1
    run("convert", "in.mrc", "out.ome.zarr", "--levels", 2)
    assert zarr.open_array("out.ome.zarr/1", mode="r").shape == (depth, 4, 4)


@pytest.mark.parametrize(("unit", "step"), [("micron", (1, "micrometer")), ("pixel", None)])
def test_imagej_leaves_out_a_spacing_of_one(unit, step):
    settings = {"axes": "ZYX", "unit": unit}
    tifffile.imwrite("in.tif", noise((5, 8, 8)), imagej=True, metadata=settings)
    assert calibration_of(run_json("info", "in.tif")).get("z") == step


@pytest.mark.parametrize(
    ("symbol", "unit"), [("A", "ampere"), ("mM", "millimolar"), ("mm", "millimeter")]
)
def test_nexus_units_heed_letter_case(symbol, unit):
    with h5py.File("in.nxs", "w") as file:
        file.create_group("entry").attrs["NX_class"] = "NXentry"
        group = file.create_group("entry/data")
        group.attrs.update(NX_class="NXdata", signal="data", axes=["setting", ".", "."])
        group["data"] = noise((3, 4, 4))
        group.create_dataset("setting", data=[1, 1.5, 2]).attrs["units"] = symbol
    assert calibration_of(run_json("info", "in.nxs")) == {"setting": (0.5, unit)}


def write_ngff(data, axes, scale, **more):
    group = zarr.open_group("in.zarr", mode="w")
    group.create_array("0", data=data)
    steps = [{"type": "scale", "scale": scale}]
    image = {"axes": axes, "datasets": [{"path": "0", "coordinateTransformations": steps}]}
    group.attrs["ome"] = {"version": "0.5", "multiscales": [image | more]}


def typed(**types):
    return [{"name": name, "type": kind} for name, kind in types.items()]


@pytest.mark.parametrize("between", OUTPUTS)
@pytest.mark.parametrize(
    "axes",
    [
        typed(frame="time", stain="channel", row="space", col="space"),
        typed(z="time", depth="space", y="space", x="space"),
    ],
)
def test_an_axis_keeps_its_type_whatever_its_name(axes, between):
    data = noise((2, 5, 8, 8))
    write_ngff(data, axes, [1, 1, 1, 1])
    run("convert", "in.zarr", between, "--verify")
    run("convert", between, "last.ome.zarr", "--levels", 2, "--verify")
    assert multiscale("last.ome.zarr")["axes"] == axes
    assert_same(zarr.open_array("last.ome.zarr/0", mode="r")[...], data)
    assert zarr.open_array("last.ome.zarr/1", mode="r").shape[::3] == (2, 4)


@pytest.mark.parametrize("between", OUTPUTS)
def test_a_negative_scale_keeps_its_sign(between):
    axes = [{"name": name, "type": "space", "unit": "micrometer"} for name in "yx"]
    write_ngff(noise((8, 8)), axes, [-0.5, 0.25])
    run("convert", "in.zarr", between)
    assert run_json("verify", "in.zarr", between)["calibration"] == []
    run("convert", between, "last.ome.zarr", "--levels", 2, "--verify")
    levels = [
        level["coordinateTransformations"] for level in multiscale("last.ome.zarr")["datasets"]
    ]
    assert [steps[0]["scale"] for steps in levels] == [[-0.5, 0.25], [-1, 0.5]]
    assert levels[1][1]["translation"] == [-0.25, 0.125]


def test_a_modulo_annotation_gets_a_notice_and_no_false_step():
    settings = {"axes": "THYX", "TimeIncrement": 5}
    tifffile.imwrite("in.ome.tif", noise((2, 3, 8, 8)), photometric="minisblack", metadata=settings)
    assert "lifetime" in run("info", "in.ome.tif").stderr
    assert "t" not in calibration_of(run_json("info", "in.ome.tif"))


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_omero_has_a_default_time_and_plane(version):
    options = ["--axes", "czyx", "--channels", "DAPI,GFP", "--ngff", version]
    run("convert", saved(noise((2, 5, 8, 8))), "out.ome.zarr", *options)
    attributes = zarr.open_group("out.ome.zarr", mode="r").attrs
    defaults = attributes.get("ome", attributes)["omero"]["rdefs"]
    assert (defaults["defaultT"], defaults["defaultZ"]) == (0, 2)


def test_the_end_record_of_an_ozx_has_the_numbers_that_fit():
    run("convert", saved(noise((4, 16, 16))), "out.ozx")
    data = Path("out.ozx").read_bytes()
    with zipfile.ZipFile("out.ozx") as archive:
        count, start = len(archive.infolist()), archive.start_dir
    stated = struct.unpack_from("<HHII", data, data.rindex(b"PK\5\6") + 8)
    assert stated == (count, count, data.rindex(b"PK\6\6") - start, start)


@pytest.mark.parametrize(
    ("bits", "real", "wider"),
    [(0x7F800001, "f4", "complex64"), (0x7FF0 << 48 | 1, "f8", "complex128")],
)
def test_a_signalling_nan_verifies_as_a_complex_number_and_back(bits, real, wider):
    data = np.array([bits, 0], real.replace("f", "u")).view(real)
    run("convert", saved(data), "complex.npy", "--astype", wider, "--verify")
    run("convert", "complex.npy", "real.npy", "--astype", real, "--verify")
    assert np.load("real.npy").tobytes() == data.tobytes()
