"""Files with several entries: listing them, taking them all, and doing so at any number."""

import os
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
import zarr

import faulty
from support import (
    assert_same,
    files_in,
    noise,
    peak_memory,
    read_zarr,
    refusal,
    run,
    run_json,
    saved,
)

A, B = noise((2, 8, 9)), noise((2, 5, 6), "float32")


def two_datasets(name="in.h5"):
    with h5py.File(name, "w") as file:
        file["a"], file["run/b"], file["exposure"] = A, B, 0.5
        file.create_dataset("x", data=np.arange(9.0)).make_scale()
    return name


def rows_of(text):
    return [" ".join(line.split()) for line in text.splitlines()]


TABLE = [
    "id name role shape type",
    "/a a image 2 x 8 x 9 uint16",
    "/run/b b image 2 x 5 x 6 float32",
    "/x x coordinates 9 float64",
]


def test_info_and_the_refusal_show_a_table_of_entries():
    assert rows_of(run("info", two_datasets()).stdout.decode())[-4:] == TABLE
    assert rows_of(run("info", "in.h5", "--array", "a").stdout.decode())[-4:] == TABLE
    said = rows_of(run("convert", "in.h5", "out.zarr", status=2).stderr)
    assert said[:4] == TABLE and "--array all" in said[4]
    assert "--array all" not in refusal("stats", "in.h5")


def test_the_json_has_entries_beside_arrays():
    info = run_json("info", two_datasets(), "--array", "a", "--select", "y=0:2")
    assert info["arrays"] == ["/a", "/run/b"] and info["shape"] == [2, 2, 9]
    assert [(e["id"], e["role"], e["shape"], e["dtype"]) for e in info["entries"]] == [
        ("/a", "image", [2, 8, 9], "uint16"),
        ("/run/b", "image", [2, 5, 6], "float32"),
        ("/x", "coordinates", [9], "float64"),
    ]
    info = run_json("info", saved(A))
    assert info["arrays"] == [] and [entry["shape"] for entry in info["entries"]] == [[2, 8, 9]]


def test_an_entry_that_cannot_be_read_is_listed_with_its_cause():
    group = zarr.open_group("in.zarr", mode="w")
    group.create_array("good", data=A)
    group.create_array("words", shape=(3,), dtype="str")
    good, words = run_json("info", "in.zarr")["entries"]
    assert good["error"] is None and words["shape"] is None and "string" in words["error"]


def test_a_plate_whose_rows_are_plain_folders():
    level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [1, 1, 1]}]}
    image = {"multiscales": [{"axes": [{"name": n} for n in "zyx"], "datasets": [level]}]}
    plate = zarr.open_group("in.zarr", mode="w", zarr_format=2)
    for well, values in (("A/1", A), ("B/2", A + 1)):
        plate.create_group(well, attributes={"well": {}})
        plate.create_group(f"{well}/0", attributes=image).create_array("0", data=values)
        plate.create_group(f"{well}/0/labels/cells", attributes=image).create_array("0", data=A)
        os.remove(f"in.zarr/{well[0]}/.zgroup")
    entries = run_json("info", "in.zarr")["entries"]
    assert [(e["id"], e["role"], e["parent"], e["well"], e["field"]) for e in entries[2:]] == [
        ("B/2/0", "image", None, "B/2", "0"),
        ("B/2/0/labels/cells", "labels", "B/2/0", "B/2", "0"),
    ]
    run("convert", "in.zarr", "out.ome.zarr", "--array", "all", "--verify")
    assert_same(read_zarr("out.ome.zarr/1/0"), A + 1)
    assert_same(read_zarr("out.ome.zarr/1/labels/cells/0"), A)


@pytest.mark.parametrize("names", [["deep/a"], ["deep/a", "b"]])
def test_a_store_with_no_metadata_at_its_root(names):
    for name in names:
        zarr.create_array(f"in.zarr/{name}", data=A)
    assert "deep/a" in refusal("convert", "in.zarr", "out.h5")
    run("convert", "in.zarr", "out.h5", "--array", "all")
    run("verify", "in.zarr", "out.h5", "--array", "all")
    with h5py.File("out.h5") as file:
        assert_same(file["deep/a" if len(names) > 1 else "data"][...], A)


def test_an_output_without_its_root_is_not_taken_for_such_a_store():
    run("convert", two_datasets(), "out.zarr", "--array", "all")
    os.remove("out.zarr/zarr.json")
    run("verify", "out.zarr", status=1)
    run("verify", "in.h5", "out.zarr", "--array", "all", status=1)
    shutil.move("out.zarr", "out.zarr.partial")
    assert "unfinished" in refusal("convert", "out.zarr.partial", "next.h5", "--array", "all")


def test_an_array_below_a_plain_folder_does_not_change_the_usual_one():
    zarr.open_group("in.zarr", mode="w").create_array("image", data=A)
    zarr.create_array("in.zarr/masks/nuclei", data=B)
    run("convert", "in.zarr", "out.npy")
    assert_same(np.load("out.npy"), A)
    assert "masks/nuclei" in run("verify", "--whole", "in.zarr", "out.npy", status=1).stderr


def test_split_outputs_of_one_array_do_not_stand_for_all():
    run("convert", two_datasets(), "z{z}.zarr", "--array", "a", "--split", "z")
    assert "--array NAME" in refusal(
        "verify", "--whole", "in.h5", "z{z}.zarr", "--array", "all", "--split", "z"
    )


def test_a_scatter_of_all_buffers_needs_fields_of_the_same_names():
    with h5py.File("fields.h5", "w") as file:
        file["a"], file["c"] = A, B
    Path("both.txt").write_text("1\n0\n")
    args = ["out.h5", "--into", "fields.h5", "--indices", "both.txt", "--array", "all"]
    assert "same names" in refusal("scatter", two_datasets(), *args)


def test_indices_from_a_pipe_serve_every_array():
    run("gather", two_datasets(), "out.h5", "--array", "all", "--indices", "-", stdin=b"1\n")
    with h5py.File("out.h5") as file:
        assert_same(file["a"][...], A[[1]])
        assert_same(file["run/b"][...], B[[1]])


def many_images(name, count):
    with tifffile.TiffWriter(name) as file:
        for number in range(count):
            file.write(np.full((8, 8), number, "u2"))
    return name


def bytes_read_by(*args):
    """The shell counts what its children have read."""
    wrapper = ["sh", "-c", '"$@" && grep rchar /proc/$$/io', "sh"]
    return int(run(*args, wrapper=wrapper).stdout.split()[-1])


def test_many_images_cost_in_step_with_their_number():
    read, stored = [], []
    for count in (200, 1000):
        source = many_images(f"{count}.ome.tif", count)
        options = ["--array", "all", "--no-sync", "--verify"]
        read.append(bytes_read_by("convert", source, f"{count}.zarr", *options))
        stored.append(sum(map(len, files_in(f"{count}.zarr").values())))
    assert read[1] < 6 * read[0] and stored[1] < 6 * stored[0]


def test_memory_for_ten_thousand_images():
    options = ["--array", "all", "--memory", "256M", "--no-sync"]
    source = many_images("in.ome.tif", 10_000)
    planned = run_json("convert", source, "out.ome.zarr", *options, "--dry-run")["peak_memory"]
    assert peak_memory("convert", source, "out.ome.zarr", *options) <= planned <= 256 << 20
    assert_same(read_zarr("out.ome.zarr/9999/0"), np.full((8, 8), 9999, "u2"))


def test_memory_planned_for_a_file_does_not_depend_on_the_one_before():
    with h5py.File("large.h5", "w") as file:
        file.create_dataset("d", (64, 1024, 1024), "u2", chunks=(1, 1024, 1024), fillvalue=1)
    options = ["--to", "zarr", "--threads", 1, "--no-sync"]
    alone = run_json("convert", saved(A), "--out-dir", "a", *options)["conversions"]
    after = run_json("convert", "large.h5", "in.npy", "--out-dir", "b", *options)["conversions"]
    assert after[0]["peak_memory"] > 128 << 20
    assert after[1]["peak_memory"] == alone[0]["peak_memory"] < 48 << 20


@pytest.mark.parametrize("axis", ["z", "x"])
def test_one_unsound_output_of_a_split_does_not_hold_back_the_rest(axis):
    data = noise((3, 8, 3))
    args = ["convert", saved(data), f"{{{axis}}}.raw", "--split", axis, "--verify", "--threads", 1]
    done = faulty.attempt(args, faulty.environment("write", "flip", 0))
    assert done.returncode == 1 and "0.raw.partial" in done.stderr
    assert sorted(path.name for path in Path().glob("?.raw*")) == [
        "0.raw.partial",
        "1.raw",
        "2.raw",
    ]
    assert Path("2.raw").read_bytes() == data.take(2, "zyx".index(axis)).tobytes()
