"""--lenient on outputs that others have edited, and on series whose files differ."""

import os
import shutil

import h5py
import nibabel
import numpy as np
import pytest
import tifffile
import zarr

from support import assert_same, noise, read_zarr, refusal, run, run_json, saved

IMAGE = np.pad(noise((32, 32)), (0, 32))
SMALL = ["--chunk", "16,16"]


def read_leniently(source, expected, *options, is_assumed):
    assert "--lenient" in refusal("convert", source, "read.zarr", *options)
    assert "--lenient" in run("convert", source, "read.zarr", "--lenient", *options).stderr
    assert_same(read_zarr("read.zarr"), expected)
    report = run_json("verify", source, "read.zarr", "--lenient", *options)
    assert any("had to assume" in part for part in report["not_covered"]) == is_assumed
    if is_assumed:
        run("verify", source, "read.zarr", "--lenient", "--whole", *options, status=1)
        run("convert", source, "kept.zarr", "--lenient", "--keep", "exact", *options)
        done = run("verify", source, "kept.zarr", "--lenient", "--whole", *options, status=1)
        assert "had to assume" in done.stdout.decode() + done.stderr


@pytest.mark.parametrize(
    ("layout", "region", "value", "is_assumed"),
    [
        ("--shard 32,32", np.s_[:32, :32], 0, True),
        ("--shard none", np.s_[:16, :16], 0, True),
        ("--ngff 0.4", np.s_[40, 40], 5, True),
        ("--shard none", np.s_[:, :], 5, False),
    ],
)
def test_a_zarr_output_that_zarr_python_wrote_to(layout, region, value, is_assumed):
    run("convert", saved(IMAGE), "edited.zarr", *SMALL, *layout.split())
    expected = IMAGE.copy()
    zarr.open_array("edited.zarr", mode="r+")[region] = expected[region] = value
    run("verify", "edited.zarr", status=1)
    read_leniently("edited.zarr", expected, is_assumed=is_assumed)


def test_a_zarr_output_that_was_made_longer():
    run("convert", saved(IMAGE), "edited.zarr", *SMALL, "--shard", "32,32")
    zarr.open_array("edited.zarr", mode="r+").resize((100, 64))
    read_leniently("edited.zarr", np.pad(IMAGE, ((0, 36), (0, 0))), is_assumed=True)


@pytest.mark.parametrize("name", ["edited.ome.zarr", "edited.h5"])
def test_an_output_whose_coarser_level_was_removed(name):
    run("convert", saved(IMAGE), name, *SMALL, "--levels", 3)
    if name.endswith(".h5"):
        with h5py.File(name, "a") as file:
            del file["data_2"]
    else:
        shutil.rmtree(f"{name}/2")
    run("verify", name, status=1)
    read_leniently(name, IMAGE, is_assumed=False)


def test_a_zarr_output_that_lost_one_of_its_arrays():
    with h5py.File("in.h5", "w") as file:
        file["a"], file["b"] = IMAGE, IMAGE + 1
    run("convert", "in.h5", "edited.zarr", "--array", "all")
    shutil.rmtree("edited.zarr/b")
    read_leniently("edited.zarr", IMAGE, "--array", "a", is_assumed=True)


def test_an_hdf5_output_that_has_lost_chunks():
    run("convert", saved(IMAGE), "edited.h5", *SMALL)
    with h5py.File("edited.h5", "a") as file:
        file["data"].resize((16, 64))
        file["data"].resize((64, 64))
    read_leniently("edited.h5", np.pad(IMAGE[:16], ((0, 48), (0, 0))), is_assumed=True)


def test_an_hdf5_output_that_was_only_written_to_needs_no_leniency():
    run("convert", saved(IMAGE), "edited.h5", *SMALL)
    with h5py.File("edited.h5", "a") as file:
        file["data"][40, 40] = 5
        assert file["data"].id.get_num_chunks() == 5
        expected = file["data"][...]
    assert run("cat", "edited.h5").stdout == expected.tobytes()


def test_a_tiff_output_that_has_lost_a_tile():
    run("convert", saved(IMAGE), "edited.tif", *SMALL)
    with tifffile.TiffFile("edited.tif", mode="r+") as tiff:
        for name in ("TileOffsets", "TileByteCounts"):
            tag = tiff.pages[0].tags[name]
            tag.overwrite((0, *tag.value[1:]))
    read_leniently("edited.tif", tifffile.imread("edited.tif"), is_assumed=True)


def test_a_tiff_output_whose_xml_no_longer_fits():
    stack = noise((3, 16, 16))
    run("convert", saved(stack), "edited.ome.tif")
    xml = tifffile.tiffcomment("edited.ome.tif")
    tifffile.tiffcomment("edited.ome.tif", xml.replace('SizeZ="3"', 'SizeZ="4"'))
    assert "--array pages" in refusal("cat", "edited.ome.tif")
    run("convert", "edited.ome.tif", "read.zarr", "--lenient")
    assert_same(read_zarr("read.zarr"), stack)
    done = run("verify", "edited.ome.tif", "read.zarr", "--lenient", "--whole", status=1)
    assert "had to assume" in done.stderr


def test_lenient_changes_nothing_for_a_sound_source():
    run("convert", saved(IMAGE), "sound.zarr", *SMALL, "--shard", "none")
    run("convert", "sound.zarr", "out.zarr", *SMALL, "--shard", "32,32", "--part", "0/2")
    done = run(
        "convert", "sound.zarr", "out.zarr", *SMALL, "--shard", "32,32", "--resume", "--lenient"
    )
    assert "lenient" not in done.stderr
    run("verify", "sound.zarr", "out.zarr", "--lenient", "--whole")


PLANES = noise((2, 5, 6), "int16")


def scaled_nifti(name, plane, factor):
    image = nibabel.Nifti1Image(plane.T, np.eye(4))
    image.header.set_slope_inter(factor, 0)
    nibabel.save(image, f"{name}.nii")


def scaled_hdf5(name, plane, factor):
    with h5py.File(f"{name}.h5", "w") as file:
        file.create_dataset("data", data=plane).attrs["scale_factor"] = factor


def scaled_output(name, plane, factor):
    run("convert", saved(plane), f"{name}.h5")
    with h5py.File(f"{name}.h5", "a") as file:
        file["data"].attrs["scale_factor"] = factor


def scaled_zarr(name, plane, factor):
    zarr.create_array(f"{name}.zarr", data=plane, attributes={"add_offset": factor - 1})


def scaled_imagej(name, plane, factor):
    function = {"cf": 0, "c0": 0, "c1": factor, "vunit": "photons"}
    tifffile.imwrite(f"{name}.tif", plane, imagej=True, metadata=function)


def scaled_gdal(name, plane, factor):
    xml = f'<GDALMetadata><Item sample="0" role="scale">{factor}</Item></GDALMetadata>'
    tifffile.imwrite(f"{name}.tif", plane, extratags=[(42112, "s", 0, xml)])


@pytest.mark.parametrize(
    "write", [scaled_nifti, scaled_hdf5, scaled_output, scaled_zarr, scaled_imagej, scaled_gdal]
)
@pytest.mark.parametrize("factors", [(1, 2), (2, 3), (2, 2)])
def test_a_series_whose_files_differ_in_intensity_scaling(write, factors):
    os.mkdir("series")
    for n, factor in enumerate(factors):
        write(f"series/f{n}", PLANES[n], factor)
    if factors[0] == factors[1]:
        assert run("cat", "series").stdout == PLANES.tobytes()
        return
    assert "series/f1" in refusal("cat", "series")
    read_leniently("series", PLANES, is_assumed=True)


def not_covered_of(series):
    run("convert", series, "out.zarr")
    return run_json("verify", series, "out.zarr")["not_covered"]


def test_a_member_with_another_orientation_is_not_covered():
    for n, plane in enumerate(PLANES):
        affine = np.eye(4)
        affine[0, 3] = 7 * n
        nibabel.save(nibabel.Nifti1Image(plane.T, affine), f"f{n}.nii")
    assert "the orientation of f1.nii" in not_covered_of("f*.nii")


def write_placed(name, plane, translation, channel="DAPI"):
    group = zarr.open_group(name, mode="w")
    group.create_array("0", data=plane[None])
    steps = [
        {"type": "scale", "scale": [2, 1, 1]},
        {"type": "translation", "translation": translation},
    ]
    axes = [{"name": axis, "type": "space", "unit": "micrometer"} for axis in "zyx"]
    image = {"axes": axes, "datasets": [{"path": "0", "coordinateTransformations": steps}]}
    omero = {"channels": [{"label": channel}]}
    group.attrs["ome"] = {"version": "0.5", "multiscales": [image], "omero": omero}


@pytest.mark.parametrize(
    ("second", "is_held"), [([12, 0, 3], True), ([13, 0, 3], False), ([12, 0, 9], False)]
)
def test_a_members_position_is_held_only_on_the_stacks_grid(second, is_held):
    write_placed("f0.zarr", PLANES[0], [10, 0, 3])
    write_placed("f1.zarr", PLANES[1], second)
    assert ("the position of f1.zarr" not in not_covered_of("f*.zarr")) == is_held
    assert run_json("info", "out.zarr")["axes"][0]["translation"] == 10


@pytest.mark.parametrize(("series", "is_held"), [("f{c}.zarr", True), ("f{t}.zarr", False)])
def test_a_members_channel_name_is_held_only_along_c(series, is_held):
    for n, channel in enumerate(["DAPI", "GFP"]):
        write_placed(f"f{n}.zarr", PLANES[n], [0, 0, 0], channel)
    assert ("the channel names of f1.zarr" not in not_covered_of(series)) == is_held
