import json
import os
from pathlib import Path

import numpy as np
import pytest

from formulas import layout_slots
from support import check_source, noise, refusal, run, run_json, saved


def blob(data, *options):
    run("convert", saved(data), "a.bin", "--overwrite", "--no-sync", *options)
    return "a.bin"


def test_two_layouts_on_one_storage_which_is_never_touched():
    data = noise((32, 32), "int8")
    blob(data, "--layout", "major-k")
    before = (
        os.stat("a.bin").st_mtime_ns,
        Path("a.bin").read_bytes(),
        Path("a.bin.json").read_bytes(),
    )
    os.mkdir("views")
    run("view", "a.bin", "views/mn.json", "--layout", "major-mn")
    run("view", "views/mn.json", "k.json", "--layout", "major-k")
    check_source("views/mn.json", data.T)
    check_source("k.json", data)
    check_source("a.bin", data)
    assert json.loads(Path("views/mn.json").read_text())["storage"] == "../a.bin"
    assert before == (
        os.stat("a.bin").st_mtime_ns,
        Path("a.bin").read_bytes(),
        Path("a.bin.json").read_bytes(),
    )


@pytest.mark.parametrize("layout", ["col-major", "major-k", "major-mn", "strided:70,2", "chunked"])
def test_a_dense_storage_under_each_layout(layout):
    storage = noise(32 * 96, "uint8")
    shape = (32, 32) if layout.startswith("strided") else (32, 96)
    chunk = ["--chunk", "8,16"] if layout == "chunked" else []
    run("view", saved(storage), "v.json", "--reshape", f"32,{shape[1]}", "--layout", layout, *chunk)
    check_source("v.json", storage[layout_slots(layout, shape, 1, (8, 16))[0]])


@pytest.mark.parametrize("order", "CF")
def test_a_dense_parent_passes_its_layout_on(order):
    data = np.asarray(noise((4, 6), ">u2"), order=order)
    run("view", saved(data), "v.json", "--reshape", "2,3,4")
    check_source("v.json", data.reshape((2, 3, 4), order=order))


def test_another_element_type():
    data = noise((20, 6))
    run("view", blob(data), "wide.json", "--dtype", "uint32")
    check_source("wide.json", data.view("uint32"))
    run("view", "a.bin", "swapped.json", "--dtype", ">i2")
    check_source("swapped.json", data.view(">i2"))
    run("view", blob(data, "--layout", "major-k"), "signed.json", "--dtype", "int16")
    check_source("signed.json", data.view("int16"))


@pytest.mark.parametrize(
    "layout", ["row-major", "col-major", "strided:100,2", "chunked", "major-k", "major-mn"]
)
def test_select_works_on_any_layout_and_on_a_slice(layout):
    data = noise((37, 41))
    run(
        "view",
        blob(data, "--layout", layout, *["--chunk", "8,8"] * (layout == "chunked")),
        "v.json",
        "--select",
        "y=3::2,x=5:39",
    )
    run("view", "v.json", "w.json", "--select", "y=2:,x=1::3")
    check_source("v.json", data[3::2, 5:39])
    check_source("w.json", data[3::2, 5:39][2:, 1::3])


def test_whole_rows_of_a_dense_array_stay_dense():
    data = noise((6, 8))
    run("view", blob(data), "rows.json", "--select", "y=2:5")
    run("view", "rows.json", "flat.json", "--reshape", 24)
    assert check_source("flat.json", data[2:5].ravel())["layout"] == "row-major"


@pytest.mark.parametrize(
    ("layout", "first", "options", "words"),
    [
        ("major-k", "", "--layout major-mn", ["equal padded size", "512", "1024"]),
        ("row-major", "", "--layout major-mn", ["equal padded size", "512", "1024"]),
        ("major-k", "", "--reshape 32,16", ["inherits", "--layout", "16,32", "32,16"]),
        ("strided:40,1", "", "--reshape 512", ["inherits"]),
        ("major-k", "", "--dtype int16", ["equal element width", "1 byte", "2"]),
        ("major-k", "", "--dtype int16 --reshape 16,16 --layout major-k", ["equal element width"]),
        ("major-k", "y=:15", "--layout major-mn", ["unsliced parent", "480", "512"]),
        ("row-major", "y=:15", "--layout major-k", ["unsliced parent"]),
        ("row-major", "x=:16", "--reshape 256 --layout row-major", ["unsliced parent"]),
        ("row-major", "", "--reshape 16,31", ["equal size", "512", "496"]),
        ("row-major", "", "--layout strided:33,1", ["size", "512", "527"]),
        ("row-major", "", "--layout strided:31,1", ["overlap"]),
        ("row-major", "", "--layout chunked", ["--chunk"]),
        ("row-major", "", "--dtype missing|int8", ["union"]),
    ],
)
def test_every_refusal_names_its_rule(layout, first, options, words):
    parent = blob(noise((16, 32), "int8"), "--layout", layout)
    if first:
        run("view", parent, "slice.json", "--select", first)
    message = refusal("view", "slice.json" if first else parent, "v.json", *options.split())
    assert all(word in message for word in words)
    assert not Path("v.json").exists()


def test_a_view_replaces_only_a_view():
    run("view", blob(noise((4, 4))), "v.json")
    assert "--overwrite" in refusal("view", "a.bin", "v.json")
    run("view", "a.bin", "v.json", "--reshape", 16, "--overwrite")
    assert run_json("info", "v.json")["shape"] == [16]
    assert "own descriptor" in refusal("view", "v.json", "a.bin.json", "--overwrite")
    assert ".json" in refusal("view", "v.json", "a.bin", "--overwrite")
    run("convert", "in.npy", "b.zarr")
    assert "not a blob" in refusal("view", "b.zarr", "w.json")


def test_a_view_speaks_only_for_itself_and_links_find_their_storage():
    data, other = noise((3, 4)), noise((5, 5))
    run("view", blob(data), "other.npy.json", "--select", "y=1:")
    check_source(saved(other, "other.npy"), other)
    os.mkdir("links")
    os.symlink("../other.npy.json", "links/view.json")
    os.symlink("../a.bin", "links/blob.bin")
    check_source("links/view.json", data[1:])
    check_source("links/blob.bin", data)
