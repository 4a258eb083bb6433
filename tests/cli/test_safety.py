"""Bad input, and what dicer will not do to files that are there."""

import os
import subprocess
import time
from pathlib import Path

import pytest
import zarr

from support import DICER, assert_same, files_in, noise, read_zarr, refusal, run, saved

DATA = noise((4, 9, 13))


@pytest.mark.parametrize(
    "options",
    [
        "--chunk 0,1,1",
        "--chunk 4,4",
        "--chunk q=4",
        "--chunk 9999,9999,9999",
        "--shard 3,3,3 --chunk 2,2,2",
        "--codec lzma",
        "--codec gzip:10",
        "--codec zstd:x",
        "--shuffle word",
        "--shuffle bit --codec gzip",
        "--fill 70000",
        "--fill nan",
        "--levels 0",
        "--levels many",
        "--halve q",
        "--downsample cubic",
        "--round sideways",
        "--select z=4",
        "--select z=2:2",
        "--select z=0:9",
        "--select y=::0",
        "--order zyy",
        "--axes yx",
        "--pad-to 1,1,1",
        "--astype text",
        "--scale z=-1um",
        "--scale z=big",
        "--channels a,b",
        "--memory lots",
        "--memory 1M",
        "--threads 0",
        "--to jpeg",
        "--array data",
        "--level 1",
        "--shape 4,9,13",
        "--unheard-of",
    ],
)
def test_a_nonsense_option_is_named(options):
    assert options.split()[0] in refusal("convert", saved(DATA), "out.ome.zarr", *options.split())
    assert os.listdir() == ["in.npy"]


def test_bad_files_are_named_with_the_cause():
    Path("empty.tif").touch()
    Path("text.tif").write_text("not an image")
    Path("cut.npy").write_bytes(Path(saved(DATA)).read_bytes()[:-1])
    causes = {
        "empty.tif": "empty",
        "text.tif": "--shape",
        "cut.npy": "truncated",
        "none.h5": "not exist",
    }
    for name, cause in causes.items():
        message = refusal("convert", name, "out.zarr")
        assert name in message and cause in message
    assert "--to" in refusal("convert", "in.npy", "out.xyz")
    assert "folder" in refusal("convert", "in.npy", "no/such/out.zarr")
    assert "--chunk" in refusal("convert", "in.npy", "out.npy", "--chunk", "2,2,2")
    assert "empty" in refusal("convert", "in.npy", "out.zarr", "--select", "")


def test_a_wrong_raw_length_gives_both_numbers():
    DATA.tofile("in.raw")
    message = refusal("convert", "in.raw", "out.zarr", "--shape", "4,9,14", "--dtype", "u2")
    assert "936" in message and "1008" in message
    assert "180 are left" in refusal("cat", "in.raw", "--shape", "auto,9,14", "--dtype", "u2")


@pytest.mark.parametrize("name", ["out.ome.zarr", "out.npy"])
def test_a_write_that_fails_leaves_nothing(name):
    source = saved(noise((64, 64, 64)))
    assert name in refusal("convert", source, name, wrapper=["prlimit", "--fsize=100000"])
    assert os.listdir() == ["in.npy"]


def test_a_full_disk():
    to_full_device = ["sh", "-c", 'exec "$@" >/dev/full', "sh"]
    assert "No space left" in refusal("cat", saved(DATA), wrapper=to_full_device)


def test_a_closed_pipe_ends_quietly():
    done = run("cat", saved(noise((64, 256, 256))), wrapper=["sh", "-c", '"$@" | head -c 5', "sh"])
    assert (len(done.stdout), done.stderr) == (5, "")


@pytest.mark.parametrize("name", ["out.zarr", "out.ome.zarr", "out.npy", "out.raw"])
def test_an_existing_output_is_replaced_only_on_request(name):
    run("convert", saved(DATA), name)
    before = files_in(".")
    assert "--overwrite" in refusal("convert", "in.npy", name)
    refusal("convert", "in.npy", name, "--overwrite", "--astype", "uint8")  # fails half-way
    assert files_in(".") == before
    run("convert", saved(DATA[1:]), name, "--overwrite")
    run("verify", "in.npy", name)
    assert sorted(os.listdir()) == ["in.npy", name]


def test_overwrite_spares_other_folders_and_the_source():
    Path("thesis.zarr").mkdir()
    Path("thesis.zarr/chapter1.tex").write_text("years of work")
    Path("notes.npy").write_text("not an array")
    run("convert", saved(DATA), "out.zarr")
    Path("link.zarr").symlink_to("out.zarr")
    saved(DATA, "out.zarr/c/inside.npy")
    before = files_in(".")
    for source, name in [("in.npy", "thesis.zarr"), ("in.npy", "notes.npy")]:
        assert "leaves it alone" in refusal("convert", source, name, "--overwrite")
    for source, name in [
        ("in.npy", "in.npy"),
        ("link.zarr", "out.zarr/"),
        ("link.zarr/c/inside.npy", "out.zarr"),
    ]:
        assert "the source" in refusal("convert", source, name, "--overwrite")
    assert files_in(".") == before


def test_an_unfinished_output_never_opens_as_valid():
    options = [
        "--shape",
        "auto,1024,1024",
        "--dtype",
        "u2",
        "--chunk",
        "1,512,512",
        "--shard",
        "1,512,512",
    ]
    with subprocess.Popen(
        [DICER, "convert", "-", "out.zarr", *options], stdin=subprocess.PIPE
    ) as writer:
        writer.stdin.write(noise((3, 1024, 1024)).tobytes())
        deadline = time.monotonic() + 60
        while not Path("out.zarr.partial/c/0/0/0").exists():
            assert time.monotonic() < deadline
            time.sleep(0.01)
        assert "another process" in refusal("convert", saved(DATA), "out.zarr", "--overwrite")
        writer.kill()
    for name in ("out.zarr", "out.zarr.partial"):
        run("verify", name, status=1)
        with pytest.raises((FileNotFoundError, zarr.errors.ArrayNotFoundError)):
            zarr.open_array(name, mode="r")
    assert "not finished" in refusal("convert", "in.npy", "out.zarr")
    run("convert", "in.npy", "out.zarr", "--overwrite")
    assert_same(read_zarr("out.zarr"), DATA)


def test_overwrite_spares_a_file_deep_in_a_store():
    run("convert", saved(DATA), "out.zarr")
    Path("out.zarr/c/0/notes.txt").write_text("the only copy")
    assert "leaves it alone" in refusal("convert", "in.npy", "out.zarr", "--overwrite")
