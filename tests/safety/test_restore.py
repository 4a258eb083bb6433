"""restore against damage, hostile indexes, kills and a small memory cap."""

import hashlib
import json
import os
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
import zarr

from faulty import CHANGES, attempt, calls_of, environment, points, remove
from own_restore import index_of, rest_group
from support import chunks_in, noise, peak_memory, refusal, run, saved, tree_of

DATA = noise((6, 40, 50))
EMPTY_FILE = {"sha256": hashlib.sha256(b"").hexdigest()}
CONVERT = ["convert", "run", "out.zarr", "--keep", "rest", "--chunk", "2,40,50", "--shard", "none"]


def keep_a_folder():
    Path("run").mkdir()
    for z, plane in enumerate(DATA):
        tifffile.imwrite(f"run/z{z}.tif", plane)
    run(*CONVERT)


def rewrite_index(lines, **record):
    text = "".join(json.dumps(line) + "\n" for line in lines).encode()
    group = rest_group("out.zarr", "r+")
    group.create_array("index", data=np.frombuffer(text, "u1"), overwrite=True)
    record["index_sha256"] = hashlib.sha256(text).hexdigest()
    group.attrs["dicer_rest"] = group.attrs["dicer_rest"] | record


def assert_nothing_comes_back(word):
    assert word in refusal("restore", "out.zarr", "top/back")
    assert [path for path in Path("top").rglob("*") if path.name != "back"] == []
    assert word in run("verify", "out.zarr", status=1).stderr


def empty_file(name):
    return [{"file": name, "size": 0}, EMPTY_FILE]


HOSTILE = {
    "up": empty_file("../escaped"),
    "encoded": empty_file("%2E%2E%2Fescaped"),
    "absolute": empty_file("/escaped"),
    "up from a folder": [{"folder": "z"}, *empty_file("z/../../escaped")],
    "folder of dots": [{"folder": ".."}, *empty_file("../escaped")],
    "zero byte": empty_file("..%00"),
    "through a link": [{"link": "z", "target": "../.."}, *empty_file("z/escaped")],
    "link below a link": [{"link": "z", "target": "../.."}, {"link": "z/b", "target": "c"}],
    "too long": [{"file": "z", "size": 1}, {"rest": 2}, EMPTY_FILE],
    "no end": [{"file": "z", "size": 0}],
}


@pytest.mark.parametrize("kind", HOSTILE)
def test_a_hostile_index_is_refused(kind):
    run("convert", saved(DATA), "out.zarr", "--keep", "rest")
    rewrite_index(HOSTILE[kind])
    assert_nothing_comes_back("index of its rest")


@pytest.mark.parametrize("prefix", ["", "top/"])
@pytest.mark.parametrize("second", ["folder", "file"])
def test_a_name_that_stands_twice_does_not_lead_through_a_link(prefix, second):
    Path("outside").mkdir()
    run("convert", saved(DATA), "out.zarr", "--keep", "rest")
    name, target = prefix + "z", str(Path("outside").resolve())
    lines = [{"folder": "top"}, {"link": name, "target": target + "/file" * (second == "file")}]
    lines += empty_file(name) if second == "file" else [{"folder": name}, *empty_file(name + "/b")]
    rewrite_index(index_of("out.zarr") + lines)
    assert_nothing_comes_back("twice")
    assert os.listdir("outside") == []


@pytest.mark.parametrize(
    ("change", "word"),
    [
        ({"origin": [1, 0, 0]}, "does not have"),
        ({"array": "absent"}, "missing"),
        ({"strides": [2, 2, 2]}, "do not fit"),
        ({"reverse": 2}, "SHA-256"),
    ],
)
def test_a_wrong_map_is_found(change, word):
    run("convert", saved(DATA), "out.zarr", "--keep", "rest")
    rewrite_index([line | change if "array" in line else line for line in index_of("out.zarr")])
    assert_nothing_comes_back(word)
    run("verify", "in.npy", "out.zarr", status=1)


def test_a_later_version_is_refused():
    run("convert", saved(DATA), "out.zarr", "--keep", "rest")
    rewrite_index(index_of("out.zarr"), version=2)
    assert "upgrade" in refusal("restore", "out.zarr", "back")


@pytest.mark.parametrize("node", [".", ".dicer-rest/bytes"])
def test_an_edited_value_gives_a_wrong_hash_and_leaves_nothing(node):
    keep_a_folder()
    array = zarr.open_array(Path("out.zarr", node), mode="r+")
    last = (-1,) * array.ndim
    array[last] = array[last] ^ 1
    assert_nothing_comes_back("z5.tif")


@pytest.mark.parametrize("part", ["", "zarr.json", "index", "index/c/0", "bytes/c/0"])
def test_a_lost_part_of_the_rest_is_found(part):
    keep_a_folder()
    remove(str(Path("out.zarr/.dicer-rest", part)))
    assert_nothing_comes_back("missing")
    run("verify", "run", "out.zarr", status=1)


def test_nothing_is_replaced():
    keep_a_folder()
    run("convert", "run/*.tif", "loose.zarr", "--keep", "rest")
    Path("back").mkdir()
    Path("back/z3.tif").symlink_to("../elsewhere")
    assert "z3.tif already exists" in refusal("restore", "loose.zarr", "back")
    assert os.listdir("back") == ["z3.tif"] and not Path("elsewhere").exists()
    assert "already exists" in refusal("restore", "out.zarr", ".")


def test_a_killed_restore_leaves_nothing_that_looks_complete():
    keep_a_folder()
    command = ["restore", "out.zarr", "back"]
    for number in points(len(calls_of(command, CHANGES)), 8):
        shutil.rmtree("back")
        assert attempt(command, environment(CHANGES, "kill", number)).returncode != 0
        if not Path("back/run").exists():
            assert all(name.endswith(".partial") for name in os.listdir("back"))
            run(*command)
            assert os.listdir("back") == ["run"]
        assert tree_of("back/run") == tree_of("run")


def test_a_killed_conversion_resumes_with_its_rest():
    keep_a_folder()
    expected = chunks_in("out.zarr")
    remove("out.zarr")
    for number in points(len(calls_of(CONVERT, CHANGES)), 8):
        remove("out.zarr*")
        attempt(CONVERT, environment(CHANGES, "kill", number))
        run(*CONVERT, "--resume")
        assert chunks_in("out.zarr") == expected


def test_a_layer_of_chunks_need_not_fit_the_memory():
    planes = np.lib.format.open_memmap("in.npy", "w+", "u2", (66, 1000, 1100))
    planes[...] = noise((1000, 1100)) % 7 + np.arange(66, dtype="u2")[:, None, None]
    planes.flush()
    cap = ["--memory", "96M"]
    assert peak_memory("convert", "in.npy", "out.zarr", "--keep", "rest", *cap) <= 96 << 20
    assert peak_memory("verify", "--whole", "in.npy", "out.zarr", *cap) <= 96 << 20
    assert peak_memory("restore", "out.zarr", "back", *cap) <= 96 << 20
    assert tree_of("back") == tree_of(".", ["in.npy"])


def test_more_ranges_than_are_sorted_in_memory():
    with h5py.File("in.h5", "w") as file:
        data = file.create_dataset("data", (260, 520), "u1", chunks=(1, 2))
        for y in np.random.default_rng(0).permutation(260):
            data[y] = noise((520,), "u1", y)
    run("convert", "in.h5", "out.zarr", "--keep", "rest")
    assert rest_group("out.zarr")["bytes"].shape[0] == Path("in.h5").stat().st_size - 260 * 520
    run("restore", "out.zarr", "back")
    assert tree_of("back") == tree_of(".", ["in.h5"])
