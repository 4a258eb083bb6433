import json
import os
from pathlib import Path

import numpy as np
import pytest

from formulas import laid_out, layout_slots, next_level
from support import assert_same, calibration_of, check_source, noise, refusal, run, run_json, saved

LAYOUTS = [
    "row-major",
    "col-major",
    "strided:1000,48,1",
    "strided:2,7,160",
    "strided:1601,80,2",
    "chunked",
    "major-k",
    "major-mn",
]


def options_for(layout):
    return ["--layout", layout, *(["--chunk", "2,8,16"] if layout == "chunked" else [])]


@pytest.mark.parametrize("fill", [0, 7])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_equals_its_formula(layout, fill):
    data = noise((3, 19, 37))
    run("convert", saved(data), "out.bin", "--fill", fill, "--verify", *options_for(layout))
    assert sorted(os.listdir()) == ["in.npy", "out.bin", "out.bin.json"]
    assert Path("out.bin").read_bytes() == laid_out(data, layout, fill, (2, 8, 16))
    assert check_source("out.bin", data)["layout"] == layout
    check_source(
        "out.bin.json", data[1:, 3:18:2, 17:].T, "--select", "1:,3:18:2,17:", "--order", "xyz"
    )


@pytest.mark.parametrize("layout", ["major-k", "major-mn"])
@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", "int64", "complex128"])
@pytest.mark.parametrize("shape", [(1, 1), (17, 33), (50, 5), (1100, 70)])
def test_ragged_matrices_of_each_element_width(shape, dtype, layout):
    data = noise(shape, dtype)
    run("convert", saved(data), "out.bin", "--layout", layout, "--verify", "--no-sync")
    assert Path("out.bin").read_bytes() == laid_out(data, layout)
    assert run("cat", "out.bin").stdout == data.tobytes()


@pytest.mark.parametrize(
    "layout", ["col-major", "strided:2000000,1300,1", "strided:1,4500,3", "major-mn"]
)
def test_an_array_of_many_chunks(layout):
    data = noise((3, 1100, 1203), "uint8")
    run("convert", saved(data), "out.bin", "--layout", layout, "--fill", 9, "--verify", "--no-sync")
    assert Path("out.bin").read_bytes() == laid_out(data, layout, 9)
    assert run("cat", "out.bin").stdout == data.tobytes()


def test_strides_may_interleave_but_not_overlap():
    data = noise((3, 2))
    run("convert", saved(data), "out.bin", "--layout", "strided:2,3", "--verify")
    assert Path("out.bin").read_bytes() == laid_out(data, "strided:2,3")
    check_source("out.bin", data)
    for strides in ("1,1", "1,2", "0,1"):
        assert "overlap" in refusal("convert", "in.npy", "no.bin", "--layout", f"strided:{strides}")


def test_further_levels_follow_in_a_chunked_blob():
    levels = [noise((21, 27))]
    levels += [next_level(levels[0], (2, 2))]
    levels += [next_level(levels[1], (2, 2))]
    run(
        "convert",
        saved(levels[0]),
        "out.bin",
        "--chunk",
        "4,8",
        "--levels",
        3,
        "--scale",
        "x=2um",
        "--verify",
    )
    assert Path("out.bin").read_bytes() == b"".join(
        laid_out(level, "chunked", 0, (4, 8)) for level in levels
    )
    assert calibration_of(check_source("out.bin", levels[2], "--level", 2)) == {
        "x": (8, "micrometer")
    }
    with open("out.bin", "r+b") as storage:
        storage.seek(json.loads(Path("out.bin.json").read_text())["pyramid"]["levels"][1]["offset"])
        storage.write((levels[2][0, 0] ^ 1).tobytes())
    assert "mean of level 1" in run("verify", "out.bin", status=1).stderr


@pytest.mark.parametrize("layout", LAYOUTS[2:])
def test_verify_finds_a_changed_element_and_dirty_padding(layout):
    data = noise((3, 19, 37))
    run("convert", saved(data), "out.bin", *options_for(layout))
    slots, count = layout_slots(layout, data.shape, 2, (2, 8, 16))
    storage = np.memmap("out.bin", "uint16", "r+")
    storage[slots[2, 17, 33]] ^= 1
    assert run_json("verify", "in.npy", "out.bin", status=1)["first_difference"]["at"] == [
        2,
        17,
        33,
    ]
    run("verify", "out.bin")
    storage[np.setdiff1d(np.arange(count), slots)[-1]] = 1
    assert "padding" in run("verify", "out.bin", status=1).stderr


def test_a_blob_moves_and_is_renamed_with_its_descriptor():
    data = noise((3, 5))
    run("convert", "-", "old.bin", "--shape", "auto,5", "--dtype", "u2", stdin=data.tobytes())
    os.mkdir("moved")
    for ending in ("", ".json"):
        os.rename(f"old.bin{ending}", f"moved/new.bin{ending}")
    check_source("moved/new.bin.json", data)


def test_bytes_that_look_like_another_format_stay_a_blob():
    data = np.frombuffer(Path(saved(noise(4))).read_bytes(), "u1")
    run("convert", saved(data), "out.bin")
    check_source("out.bin", data)


def test_overwrite_replaces_both_files_of_a_blob_and_nothing_else():
    run("convert", saved(noise((3, 5))), "out.bin")
    assert "--overwrite" in refusal("convert", "in.npy", "out.bin")
    run("convert", saved(noise(9)), "out.bin", "--overwrite")
    run("convert", "out.bin", "back.npy")
    assert_same(np.load("back.npy"), noise(9))
    assert "the source" in refusal("convert", "out.bin.json", "out.bin", "--overwrite")
    Path("firmware.bin").write_text("precious")
    Path("other.bin.json").write_text("{}")
    assert "leaves it alone" in refusal("convert", "in.npy", "firmware.bin", "--overwrite")
    assert "in the way" in refusal("convert", "in.npy", "other.bin", "--overwrite")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"version": 2}, "later release"),
        ({"shape": [4, 5]}, "does not fit"),
        ({"offset": 2}, "does not fit"),
        ({"layout": "hilbert"}, "hilbert"),
        ({"storage_bytes": 31}, "truncated"),
    ],
)
def test_a_descriptor_that_does_not_fit_is_refused(fields, cause):
    run("convert", saved(noise((3, 5))), "out.bin")
    Path("out.bin.json").write_text(
        json.dumps(json.loads(Path("out.bin.json").read_text()) | fields)
    )
    assert cause in refusal("cat", "out.bin")


@pytest.mark.parametrize(
    ("shape", "dtype", "options", "cause"),
    [
        (9, "u2", "--layout major-k", "two axes"),
        ((3, 5), "V3", "--layout major-mn", "divides 32"),
        ((3, 5), "u2", "--layout strided:5", "each axis"),
        ((3, 5), "u2", "--layout col-major --levels 2", "--levels"),
        ((3, 5), "u2", "--chunk 2,2 --codec zstd", "--codec"),
        ((3, 5), "u2", "--layout nz", "major-k"),
    ],
)
def test_refusals(shape, dtype, options, cause):
    assert cause in refusal("convert", saved(noise(shape, dtype)), "out.bin", *options.split())
