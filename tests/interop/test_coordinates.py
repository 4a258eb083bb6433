"""Axes that ilastik, xarray and netCDF describe, and where each format puts its first element."""

import json
from pathlib import Path

import h5py
import mrcfile
import nibabel
import numpy as np
import ome_types
import pytest
import tifffile
import zarr

from proofs import assert_all_held
from support import axes_of, calibration_of, check_source, metadata, noise, run, run_json
from writers import write_bdv, write_imaris

DATA = noise((2, 4, 9, 13))


def starts_of(source, *options):
    return [axis.get("translation", 0) for axis in run_json("info", source, *options)["axes"]]


@pytest.mark.parametrize("name", ["in.h5", "in.zarr"])
def test_axistags(name):
    steps = {"z": 2, "y": 0.5, "x": 0, "c": 0}
    tags = json.dumps({"axes": [{"key": key, "resolution": step} for key, step in steps.items()]})
    if name == "in.h5":
        with h5py.File(name, "w") as file:
            file.create_dataset("exported_data", data=DATA).attrs["axistags"] = tags
    else:
        zarr.create_array(name, data=DATA).attrs["axistags"] = tags
    info = check_source(name, DATA)
    assert (axes_of(info), calibration_of(info)) == ("zyxc", {"z": (2, None), "y": (0.5, None)})


def write_xarray(version, variables):
    group = zarr.open_group("in.zarr", mode="w", zarr_format=version)
    for name, (dimensions, values, attributes) in variables.items():
        named = {"dimension_names": dimensions} if version == 3 else {}
        hidden = {} if version == 3 else {"_ARRAY_DIMENSIONS": dimensions}
        dtype = str if values.dtype == object else values.dtype
        group.create_array(
            name, shape=values.shape, dtype=dtype, attributes=attributes | hidden, **named
        )[...] = values


def write_netcdf(variables):
    with h5py.File("in.nc", "w") as file:
        for name, (dimensions, values, attributes) in variables.items():
            file.create_dataset(name, data=values).attrs.update(attributes)
            if dimensions == [name]:
                file[name].make_scale(name)
        for name, (dimensions, _, _) in variables.items():
            for axis, dimension in zip(file[name].dims, dimensions, strict=True):
                if dimension != name:
                    axis.attach_scale(file[dimension])


def write_variables(kind, variables):
    write_netcdf(variables) if kind == "netcdf" else write_xarray(kind, variables)
    return "in.nc" if kind == "netcdf" else "in.zarr"


CLIMATE = {
    "heat": (["time", "depth", "lat", "lon"], DATA, {"coordinates": "area"}),
    "time": (["time"], np.array([6, 12]), {"units": "hours since 2020-01-01"}),
    "depth": (["depth"], np.array([0.0, 1, 3, 9]), {"units": "m", "axis": "Z"}),
    "lat": (["lat"], 50 - np.arange(9) / 4, {"units": "degrees_north"}),
    "lon": (["lon"], (7 + np.arange(13) / 10).astype("f4"), {"units": "degrees_east"}),
    "area": (["lat", "lon"], np.ones((9, 13)), {}),
}


@pytest.mark.parametrize("kind", [2, 3, "netcdf"])
def test_coordinates(kind):
    name = write_variables(kind, CLIMATE)
    assert calibration_of(check_source(name, DATA)) == {
        "time": (6, "hour"),
        "lat": (-0.25, "degrees_north"),
        "lon": (0.1, "degrees_east"),
    }
    assert starts_of(name) == [6, 0, 50, 7]
    said = run("convert", name, "out.ome.zarr", "--verify").stderr
    assert "depth are not evenly spaced" in said
    axes = metadata("out.ome.zarr")["attributes"]["ome"]["multiscales"][0]["axes"]
    assert [axis["type"] for axis in axes] == ["time", "space", "space", "space"]
    assert "depth" in run("verify", "--whole", name, "out.ome.zarr", status=1).stderr


def test_options_know_an_axis_by_its_role_too():
    name = write_variables("netcdf", CLIMATE)
    assert run("cat", name, "--select", "t=1:2,y=2:5").stdout == DATA[1:2, :, 2:5].tobytes()
    assert run("cat", name, "--order", "tzxy").stdout == DATA.swapaxes(2, 3).tobytes()
    assert calibration_of(run_json("info", name, "--scale", "x=2km"))["lon"] == (2, "kilometer")


@pytest.mark.parametrize(
    ("kind", "dtype"), [(2, "U"), (2, "O"), (3, "U"), (3, "O"), ("netcdf", "O")]
)
def test_text_names_the_channels(kind, dtype):
    names = ["DAPI", "α-tubulin 🔬"]  # noqa: RUF001
    variables = {axis: ([axis], np.arange(n), {}) for axis, n in (("y", 9), ("x", 13))}
    variables["c"] = (["c"], np.array(names, dtype), {})
    name = write_variables(kind, variables | {"image": (list("cyx"), DATA[:, 0], {})})
    info = run_json("info", name)
    assert (info["channels"], calibration_of(info)) == (names, {})


def test_all_of_a_zarr_includes_its_coordinates():
    write_xarray(2, CLIMATE)
    roles = {entry["id"]: entry["role"] for entry in run_json("info", "in.zarr")["entries"]}
    assert roles == dict.fromkeys(CLIMATE, "coordinates") | {"heat": "image"}
    run("convert", "in.zarr", "out.zarr", "--array", "all")
    run("verify", "--strict", "in.zarr", "out.zarr", "--array", "all")


def write_nifti(affine, form="sform", name="in.nii"):
    image = nibabel.Nifti1Image(DATA[0].T, None)
    image.header.set_zooms(nibabel.affines.voxel_sizes(affine))
    image.header.set_xyzt_units("mm")
    getattr(image, f"set_{form}")(affine, 1)
    image.to_filename(name)
    return image


@pytest.mark.parametrize("form", ["sform", "qform"])
@pytest.mark.parametrize(
    ("matrix", "starts", "notice"),
    [
        (np.diag([2, 2.5, 3]), [-72, -126, 90], ""),
        (np.diag([-2, 2.5, 3]), [-72, -126, 90], "which flips x,"),
        (np.diag([2, -2.5, -3]), [-72, -126, 90], "which flips y, z,"),
        ([[0, 0, 3], [2, 0, 0], [0, 2.5, 0]], [90, -72, -126], "which rotates the volume,"),
    ],
)
def test_the_origin_of_a_nifti(form, matrix, starts, notice):
    write_nifti(nibabel.affines.from_matvec(np.array(matrix, float), [90, -126, -72]), form)
    done = run("info", "in.nii", "--json")
    axes = json.loads(done.stdout)["axes"]
    assert [(a["scale"], a["translation"]) for a in axes] == [
        *zip([3, 2.5, 2], starts, strict=True)
    ]
    assert notice in done.stderr and bool(notice) == bool(done.stderr)


def test_a_slope_gets_a_notice():
    image = write_nifti(np.eye(4))
    image.header.set_slope_inter(0.25, -1024)
    image.to_filename("in.nii.gz")
    assert "slope 0.25 and intercept -1024" in run("convert", "in.nii.gz", "out.zarr").stderr


def test_a_translation_follows_a_new_unit():
    write_nifti(nibabel.affines.from_matvec(np.eye(3), [9, 0, 0]))
    assert starts_of("in.nii", "--scale", "x=1000um")[2] == pytest.approx(9000)


def test_start_indices_and_extents():
    with mrcfile.new("in.mrc", DATA[0]) as file:
        file.voxel_size, file.nstart = 1.5, (-6, -4, -2)
    assert starts_of("in.mrc") == [-3, -6, -9]
    write_imaris("in.ims", DATA[:1, None], {"t": 1, "z": 2, "y": 1, "x": 0.5}, ["a"], ["FF0000"])
    assert starts_of("in.ims") == [0, 0, 11, 10.5, 10.25]


def write_registered(*steps):
    write_bdv("in", DATA[:1, None], {"x": 0.5, "y": 0.5, "z": 2}, ["a"])
    transforms = "".join(f"<ViewTransform><affine>{s}</affine></ViewTransform>" for s in steps)
    views = f'<ViewRegistration timepoint="0" setup="0">{transforms}</ViewRegistration>'
    ending = f"<ViewRegistrations>{views}</ViewRegistrations></SpimData>"
    Path("in.xml").write_text(Path("in.xml").read_text().replace("</SpimData>", ending))


def test_a_shift_in_bigdataviewer():
    write_registered("1 0 0 100 0 1 0 -20 0 0 1 8", "1 0 0 0 0 1 0 0 0 0 4 0")  # in x's pixels
    assert starts_of("in.xml") == [4, -10, 50]
    assert starts_of("in.xml", "--level", 1) == [4, -9.75, 50.25]
    write_registered("0 1 0 100 1 0 0 -20 0 0 1 8")
    assert starts_of("in.xml") == [0, 0, 0]


@pytest.mark.parametrize(
    "suffix", [".ome.zarr", ".ozx", ".zarr", ".h5", ".ome.tif", ".tif", ".bin", ".npy"]
)
def test_a_translation_reaches_the_output_or_is_missed(suffix):
    write_nifti(nibabel.affines.from_matvec(np.diag([2.0, 2, 3]), [90, -126, -72]))
    run("convert", "in.nii", "out" + suffix, "--no-sync")
    missed = run_json("verify", "in.nii", "out" + suffix)["calibration"]
    if suffix == ".npy":
        assert "x starts at 90 in the source and at 0 in the output" in missed
    else:
        assert (starts_of("out" + suffix), missed) == ([-72, -126, 90], [])


@pytest.mark.parametrize("select", ["z=:", "z=1:2"])
def test_ome_xml_has_the_position_of_the_first_plane(select):
    write_nifti(nibabel.affines.from_matvec(np.diag([2.0, 2, 3]), [90, -126, -72]))
    run("convert", "in.nii", "out.ome.tif", "--select", select)
    (plane,) = ome_types.from_tiff("out.ome.tif", validate=True).images[0].pixels.planes
    assert (plane.position_x, plane.position_y, plane.position_x_unit.value) == (90, -126, "mm")
    assert plane.position_z == (-72 if select == "z=:" else None)
    assert_all_held("out.ome.tif")
    tifffile.tiffcomment("out.ome.tif", tifffile.tiffcomment("out.ome.tif").replace('"90"', '"45"'))
    assert starts_of("out.ome.tif")[-1] == 45
