"""--array all, --split and --out-dir."""

import os
import shutil
from pathlib import Path

import h5py
import numpy as np
import ome_types
import pytest
import tifffile
import zarr

from support import assert_same, noise, read_zarr, refusal, run, run_json, saved

ARRAYS = {"a/2": noise((3, 20, 30)), "a/10": noise((9, 11), "f4"), "b": noise((2, 9, 9), "i1")}


@pytest.fixture
def several():
    with h5py.File("in.h5", "w") as file:
        file.update(ARRAYS)
    return "in.h5"


@pytest.mark.parametrize("name", ["o.zarr", "o.ome.zarr", "o.ozx", "o.h5", "o.ome.tif"])
def test_all_arrays(several, name):
    run("convert", several, name, "--array", "all", "--verify")
    count = sum(array.size for array in ARRAYS.values())
    assert run_json("verify", several, name, "--array", "all", "--whole")["compared"] == count
    run("verify", name)
    run("convert", name, "again.h5", "--array", "all", "--verify")
    run("convert", several, name, "--array", "all", "--overwrite")
    with h5py.File(several, "r+") as file:
        file["b"][1, 2, 3] ^= 1
    assert run_json("verify", several, name, "--array", "all", status=1)["differing"] == 1


def test_trees_keep_the_names_and_tiff_the_order(several):
    for name in ("o.zarr", "o.h5", "o.ome.tif"):
        run("convert", several, name, "--array", "all")
    with h5py.File("o.h5") as file:
        for n, path in enumerate(sorted(ARRAYS)):
            assert_same(file[path][...], ARRAYS[path])
            assert_same(zarr.open_group("o.zarr")[path][...], ARRAYS[path])
            assert_same(tifffile.imread("o.ome.tif", series=n), ARRAYS[path])
    shutil.rmtree("o.zarr/b")
    assert "b is missing" in run("verify", "o.zarr", status=1).stderr
    assert "holds one array" in refusal("convert", several, "o.npy", "--array", "all")


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_the_bioformats2raw_layout_keeps_labels_with_their_image(version):
    image, labels = noise((4, 40, 50)), noise((4, 40, 50), "u1") % 3
    run("convert", saved(image), "in.ome.zarr")
    run("convert", saved(labels), "cells.ome.zarr", "--labels")
    zarr.create_group("in.ome.zarr/labels", attributes={"ome": {"labels": ["cells"]}})
    os.rename("cells.ome.zarr", "in.ome.zarr/labels/cells")
    options = ["--array", "all", "--ngff", version, "--levels", "2"]
    run("convert", "in.ome.zarr", "out.ome.zarr", *options)
    run("verify", "in.ome.zarr", "out.ome.zarr", "--array", "all", "--whole")
    root = zarr.open_group("out.ome.zarr", mode="r")

    def ome(group):
        return group.attrs.get("ome", group.attrs)

    assert ome(root)["bioformats2raw.layout"] == 3 and ome(root["OME"])["series"] == ["0"]
    assert ome(root["0/labels"])["labels"] == ["cells"]
    assert ome(root["0/labels/cells"])["multiscales"][0]["type"] == "mode"
    assert_same(root["0/labels/cells/0"][...], labels)
    xml = ome_types.from_xml("out.ome.zarr/OME/METADATA.ome.xml", validate=True)
    assert xml.images[0].pixels.size_z == 4


@pytest.mark.parametrize("axis", "tcy")
@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("suffix", [".zarr", ".h5", ".tif", ".npy"])
def test_split(suffix, piped, axis):
    data = noise((5, 3, 18, 21))
    source = ["-", "--shape", "auto,3,18,21", "--dtype", "uint16"] if piped else [saved(data)]
    options = ["--axes", "tcyx", "--split", axis, "--channels", "a,b,c"]
    output = f"out_{{{axis}}}{suffix}"
    run("convert", *source, output, *options, "--verify", "--no-sync", stdin=data.tobytes())
    parts = np.moveaxis(data, "tcyx".index(axis), 0)
    assert len(list(Path().glob("out_*"))) == len(parts)
    read = {".zarr": read_zarr, ".tif": tifffile.imread, ".npy": np.load}.get(suffix)
    for n in (0, len(parts) - 1):
        name = f"out_{n}{suffix}"
        assert_same(read(name) if read else h5py.File(name)["data"][...], parts[n])
    run("verify", saved(data), output, *options, *["--whole"] * (suffix != ".npy"))


def test_split_pyramids_from_interleaved_frames():
    data = noise((9, 70, 90, 2))
    options = ["--shape", "auto,70,90,2", "--dtype", "uint16", "--axes", "zyxc", "--split", "c"]
    options += ["--channels", "red,green", "--levels", "3", "--chunk", "4,16,16"]
    run("convert", "-", "c{c:02}/image.ome.zarr", *options, stdin=data.tobytes())
    assert_same(read_zarr("c01/image.ome.zarr/0"), data[..., 1])
    assert run_json("info", "c01/image.ome.zarr")["channels"] == ["green"]
    run("verify", "c01/image.ome.zarr")


def test_split_keeps_the_whole_frames_of_a_broken_stream():
    options = ["--shape", "auto,4,5", "--dtype", "uint8", "--split", "z"]
    assert "kept 2 whole" in refusal("convert", "-", "f{z}.npy", *options, stdin=bytes(50))
    assert sorted(os.listdir()) == ["f0.npy", "f1.npy", "f{z}.npy.leftover"]


def test_split_refuses_before_it_writes():
    source = saved(noise((3, 4, 5)))
    assert "{z}" in refusal("convert", source, "out.npy", "--split", "z")
    np.save("out2.npy", 0)
    assert "out2.npy already" in refusal("convert", source, "out{z}.npy", "--split", "z")
    assert sorted(os.listdir()) == ["in.npy", "out2.npy"]


def test_a_batch_goes_on_past_a_bad_file():
    planes = noise((3, 20, 30))
    tifffile.imwrite("a.ome.tif", planes[0])
    Path("b.tif").write_text("no image")
    saved(planes[2], "c.v2.npy")
    command = ["convert", "a.ome.tif", "b.tif", "c.v2.npy", "--out-dir", "out", "--to", "zarr"]
    report = run_json(*command, status=2)["conversions"]
    assert ["error" in entry for entry in report] == [False, True, False]
    assert sorted(os.listdir("out")) == ["a.zarr", "c.v2.zarr"]
    assert_same(read_zarr("out/c.v2.zarr"), planes[2])
    tifffile.imwrite("b.tif", planes[1])
    report = run_json(*command, "--resume")["conversions"]
    assert [entry["outputs"] for entry in report] == [[], ["out/b.zarr"], []]


def test_names_that_collide_are_refused_first():
    saved(noise((4, 4)), "a.npy")
    tifffile.imwrite("a.tif", noise((4, 4)))
    assert "collide" in refusal("convert", "a.npy", "a.tif", "--out-dir", "out", "--to", "hdf5")
    assert not Path("out").exists()


@pytest.mark.parametrize("chunk", ["2,4,4", "z=2,y=4,x=4"])
def test_arrays_of_other_ranks_keep_the_default_chunks(chunk):
    with h5py.File("in.h5", "w") as file:
        file["volume"], file["times"] = noise((3, 20, 30)), np.arange(5.0)
    said = run("convert", "in.h5", "out.h5", "--array", "all", "--chunk", chunk, "--verify").stderr
    assert "times has other axes" in said
    with h5py.File("out.h5") as file:
        assert (file["volume"].chunks, file["times"].chunks) == ((2, 4, 4), (5,))
    assert "--chunk" in refusal("convert", "in.h5", "x.h5", "--array", "all", "--chunk", "2,2")
