"""Flat files, series and calibration under --whole and --strict; and what counts as a copy."""

import os
import shutil
from pathlib import Path

import h5py
import mrcfile
import nibabel
import numpy as np
import pytest
import tifffile
import zarr

from proofs import assert_all_held, assert_data_lost, assert_note_lost, findings
from support import noise, run, run_json, saved

VOLUME = noise((3, 8, 12), "int16")
RAW = ["--shape", "3,8,12", "--dtype", "int16"]


def test_npy_and_the_names_of_its_fields():
    assert_all_held(saved(VOLUME), to="out.npy")
    records = saved(np.ones(4, [("dose", "f4"), ("count", "i4")]))
    assert_all_held(records, to="out.zarr")
    assert_note_lost(records, "dose", to="out.npy")


def test_skipped_bytes_of_raw_data_must_be_kept_or_zero():
    Path("in.raw").write_bytes(b"head" + VOLUME.tobytes())
    assert_all_held("in.raw", *RAW, "--skip", 4)
    assert_data_lost("in.raw", "4 bytes at offset 0", *RAW, "--skip", 4, to="out.npy")
    Path("in.raw").write_bytes(bytes(4) + VOLUME.tobytes())
    assert_all_held("in.raw", *RAW, "--skip", 4, to="out.npy")


@pytest.mark.parametrize("padding", [0, 7])
def test_the_bytes_between_rows(padding):
    rows = np.pad(VOLUME, [(0, 0), (0, 0), (0, 2)])
    rows[-1, -1, -1] = padding
    rows.tofile("in.raw")
    assert ("between rows" in findings("in.raw", *RAW, "--row-bytes", 28)[0]) == bool(padding)


@pytest.mark.parametrize("name", ["in.mrc", "in.mrc.gz"])
def test_an_mrc_header_is_a_note(name):
    with mrcfile.new(name, VOLUME, compression="gzip" if name.endswith("gz") else None) as file:
        file.add_label("by me")
    assert_all_held(name)
    assert_note_lost(name, "the header of", to="out.npy")


@pytest.mark.parametrize("name", ["in.nii", "in.nii.gz", "in.img"])
def test_intensity_scaling_is_calibration_through_any_number_of_conversions(name):
    kind = nibabel.Nifti1Pair if name == "in.img" else nibabel.Nifti1Image
    image = kind(VOLUME, np.eye(4))
    image.header.set_slope_inter(2.5, -1)
    nibabel.save(image, name)
    assert_all_held(name)
    assert_all_held("out.ome.zarr", to="next.h5")
    for source in (name, "next.h5"):
        assert_data_lost(source, "intensity scaling", to="out.npy")


def test_a_blob_its_padding_and_a_view():
    run("convert", saved(VOLUME), "in.bin", "--chunk", "2,5,5")
    run("view", "in.bin", "part.json", "--select", "z=1")
    assert_all_held("in.bin")
    assert_all_held("part.json")
    with open("in.bin", "r+b") as file:
        file.seek(-1, os.SEEK_END)
        file.write(b"\x01")
    assert_data_lost("in.bin", "between the elements")


def test_the_inputs_of_a_union_are_accounted_for_too():
    with open(saved(VOLUME, "values.npy"), "ab") as file:
        file.write(b"more")
    tifffile.imwrite("tags.tif", np.ones(VOLUME.shape, "u1"), photometric="minisblack")
    with open("tags.tif", "ab") as file:
        file.write(b"\x01\x02")
    inputs = ["--tags", "tags.tif", "--member", "missing", "--member", "values.npy"]
    run("union", "out.zarr", *inputs)
    lost = "; ".join(run_json("verify", "--whole", "out.zarr", *inputs, status=1)["not_covered"])
    assert "after the array" in lost and "of tags.tif" in lost


def slices():
    Path("in").mkdir()
    for z, plane in enumerate(VOLUME):
        tifffile.imwrite(f"in/slice{z}.tif", plane, metadata=None)
    return "in"


@pytest.mark.parametrize("source", ["in", "in/*.tif", "in/slice{z}.tif"])
def test_each_member_of_a_series_has_its_own_inventory(source):
    Path(slices(), ".DS_Store").write_bytes(b"\x01")
    assert_all_held(source)
    tifffile.imwrite("in/slice2.tif", VOLUME[2], metadata=None, description="the last one")
    assert_note_lost(source, "of in/slice2.tif")
    with open("in/slice1.tif", "ab") as file:
        file.write(b"\x01\x02")
    assert_data_lost(source, "of in/slice1.tif")


@pytest.mark.parametrize(
    ("name", "is_note"),
    [("log.txt", True), ("slice1.tif.json", True), (".hidden.tif", False), ("dark.dat", False)],
)
def test_other_files_beside_a_series(name, is_note):
    Path(slices(), name).write_text("1")
    (assert_note_lost if is_note else assert_data_lost)("in", name)


def test_the_step_along_a_split_axis():
    run("convert", saved(VOLUME), "in.zarr", "--axes", "zyx", "--scale", "z=3um")
    assert_all_held("in.zarr", "--split", "z", to="z{z}.ome.tif")
    assert_data_lost("in.zarr", "the scale of z", "--split", "z", to="z{z}.npy")


def test_a_failure_advises_keep_only_where_that_helps():
    with open(saved(VOLUME), "ab") as file:
        file.write(b"more")
    for options, helps in (([], True), (["--select", "z=0"], False)):
        run("convert", "in.npy", "out.zarr", "--overwrite", *options)
        said = run("verify", "--whole", "in.npy", "out.zarr", *options, "-q", status=1).stderr
        assert ("--keep rest" in said) == helps
    run("convert", "in.npy", "out.zarr", "--overwrite", "--keep", "rest")
    run("verify", "--strict", "in.npy", "out.zarr")


def is_own_copy(source, output):
    checks = run_json("verify", "--whole", source, output, status=(0, 1))["checks"]
    return not any(check["name"] == "own copy" for check in checks)


def test_an_output_that_goes_when_its_source_does():
    zarr.create_array("in.zarr", data=VOLUME, chunks=(1, 8, 12))
    shutil.copytree("in.zarr", "copy.zarr")
    shutil.copytree("in.zarr", "hard.zarr", copy_function=os.link)
    assert is_own_copy("in.zarr", "copy.zarr") and is_own_copy("in.zarr", "hard.zarr")
    shutil.copytree("copy.zarr", "in.zarr/inner.zarr")
    os.symlink("in.zarr/inner.zarr", "link.zarr")
    assert not is_own_copy("in.zarr", "in.zarr/inner.zarr")
    assert not is_own_copy("in.zarr", "link.zarr")
    # By way of a link in the source, to a file that is elsewhere.
    os.rename("copy.zarr/c/1/0/0", "elsewhere")
    os.symlink(Path("elsewhere").resolve(), "in.zarr/way")
    os.symlink(Path.cwd() / "in.zarr/way", "copy.zarr/c/1/0/0")
    assert not is_own_copy("in.zarr", "copy.zarr")


def test_a_source_within_its_output():
    run("convert", saved(VOLUME), "out.ome.zarr", "--levels", 1)
    assert not is_own_copy("out.ome.zarr/0", "out.ome.zarr")


def test_an_hdf5_output_whose_values_are_in_the_source():
    start = os.path.getsize(saved(VOLUME)) - VOLUME.nbytes
    with h5py.File("out.h5", "w") as file:
        file.create_dataset("d", VOLUME.shape, "i2", external=[("in.npy", start, VOLUME.nbytes)])
    assert not is_own_copy("in.npy", "out.h5")


@pytest.mark.parametrize("output", ["out.h5", "out.zarr", "out.ome.zarr", "out.ome.tif"])
def test_arrays_are_paired_by_name(output):
    for name, keys in (("uv.h5", "uv"), ("vw.h5", "vw")):
        with h5py.File(name, "w") as file:
            file.update(zip(keys, (VOLUME, VOLUME + 1), strict=True))
    run("convert", "uv.h5", output, "--array", "all")
    for pair in (["uv.h5", output], [output, "uv.h5"]):
        run("verify", *pair, "--array", "all")
    for pair in (["vw.h5", output], [output, "vw.h5"]):
        assert "paired" in run("verify", *pair, "--array", "all", status=1).stderr
