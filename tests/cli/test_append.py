import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import zarr

from faulty import attempt, calls_of, environment, points
from feeding import FRAMES, assert_holds, ended, fed, wait_until
from formulas import next_level
from support import ROOT, assert_same, files_in, metadata, noise, refusal, run, run_json, saved

DATA = noise((30, 12, 20))
SHARDS = ["--chunk", "2,8,8", "--shard", "6,16,16"]
HALVED = ["--halve", "tyx", "--levels", 3]


def begin(name, frames, *options):
    run("convert", "-", name, *FRAMES, *options, stdin=DATA[:frames].tobytes())


def append(name, frames, *options, **how):
    return run("convert", "-", name, *FRAMES, "--append", *options, stdin=frames.tobytes(), **how)


@pytest.mark.parametrize("live", [[], ["--live"]])
@pytest.mark.parametrize(
    "options",
    [
        [*SHARDS, *HALVED],
        [*SHARDS, *HALVED, "--round", "down", "--codec", "gzip"],
        ["--chunk", "4,8,8", "--ngff", "0.4", *HALVED],
        ["--chunk", "3,8,8", "--shard", "none", "--codec", "none"],
    ],
)
def test_appending_gives_what_one_stream_would(options, live):
    begin("whole.ome.zarr", 30, *options)
    begin("out.ome.zarr", 1, *options)
    for first, end in [(1, 9), (9, 12), (12, 30)]:
        append("out.ome.zarr", DATA[first:end], *live)
    assert_holds("out.ome.zarr", DATA)
    for level in "012":
        found, expected = (zarr.open_array(f"{n}.ome.zarr/{level}") for n in ("out", "whole"))
        assert_same(found[...], expected[...])
    assert sorted(os.listdir()) == ["out.ome.zarr", "whole.ome.zarr"]


def test_each_stream_keeps_its_digest():
    begin("out.zarr", 7, "--codec", "none", "--no-checksum")
    append("out.zarr", DATA[7:])
    for frame, part in [(3, "frames 0 to 6"), (7, "frames 7 to 29")]:
        zarr.open_array("out.zarr")[frame, 1, 1] ^= 1
        assert part in run("verify", "out.zarr", status=1).stderr


def test_files_are_appended_by_the_names_of_their_axes():
    begin("out.ome.zarr", 7, *SHARDS)
    first_shard = Path("out.ome.zarr/0/c/0/0/0").stat()
    zarr.open_array("out.ome.zarr/0").attrs["operator"] = "Ada"
    Path("out.ome.zarr/notes.txt").write_text("in focus")
    turned = saved(DATA[7:29].transpose(2, 0, 1))
    run("convert", turned, "out.ome.zarr", "--append", "--axes", "xty", "--verify")
    run("convert", saved(DATA[29]), "out.ome.zarr", "--append")
    assert_holds("out.ome.zarr", DATA)
    assert_same(zarr.open_array("out.ome.zarr/1")[...], next_level(DATA, (1, 2, 2)))
    assert Path("out.ome.zarr/0/c/0/0/0").stat().st_ino == first_shard.st_ino
    assert metadata("out.ome.zarr/0")["attributes"]["operator"] == "Ada"
    assert Path("out.ome.zarr/notes.txt").read_text() == "in focus"


@pytest.mark.parametrize("name", ["image.ome.zarr", "loose.zarr", "version2.ome.zarr"])
def test_outputs_of_an_earlier_release(name):
    shutil.copytree(ROOT / "tests/stored/v1" / name, name)
    before = np.frombuffer(run("cat", name).stdout, "i2").reshape(3, 5, 7)
    more = noise((4, 5, 7), "i2")
    run("convert", "-", name, "--shape", "auto,5,7", "--dtype", "i2", "--append", stdin=more.data)
    assert_holds(name, np.concatenate([before, more]))


def test_an_array_of_zarr_python():
    zarr.create_array("out.zarr", data=DATA[:7], chunks=(4, 8, 8), shards=(8, 8, 16))
    append("out.zarr", DATA[7:])
    assert_same(zarr.open_array("out.zarr")[...], DATA)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--shape", "auto,20,12", "--dtype", "u2"], "frames of 12 x 20"),
        (["--shape", "auto,12,20", "--dtype", "i2"], "int16"),
        (["--shape", "auto,12,20", "--dtype", "u2", "--axes", "zyx"], "axes t,y,x"),
        (["--shape", "12,12,20", "--dtype", "u2", "--axes", "ytx"], "first axis"),
        ([*FRAMES, "--scale", "x=3um"], "scale of x"),
        ([*FRAMES, "--overwrite"], "does not go with"),
    ],
)
def test_frames_that_do_not_fit_are_refused_unread(options, words):
    begin("out.zarr", 7, "--scale", "x=2um")
    Path("in").write_bytes(DATA.tobytes())
    before = files_in(".")
    with Path("in").open("rb") as source:
        wrapper = ["bash", "-c", f'"$@" <&{source.fileno()}', "bash"]
        how = {"wrapper": wrapper, "pass_fds": [source.fileno()]}
        assert words in refusal("convert", "-", "out.zarr", "--append", *options, **how)
        assert source.tell() == 0
    assert files_in(".") == before


@pytest.mark.parametrize("live", [[], ["--live"]])
def test_an_append_that_is_empty_or_interrupted(live):
    begin("out.ome.zarr", 7, *SHARDS, *HALVED)
    assert "empty" in append("out.ome.zarr", DATA[:0], *live, status=2).stderr
    assert_holds("out.ome.zarr", DATA[:7])
    with fed("out.ome.zarr", *FRAMES, "--append", *live, data=DATA[7:].tobytes()) as process:
        process.terminate()
        assert ended(process)[0]["stream"]["frames"] == 23
    assert_holds("out.ome.zarr", DATA)
    assert os.listdir() == ["out.ome.zarr"]


def test_a_live_append_shows_the_old_frames_and_then_the_new():
    begin("out.zarr", 7, *SHARDS)
    options = [*FRAMES, "--append", "--live", "--publish-every", "0.05"]
    with fed("out.zarr", *options, data=DATA[7:9].tobytes()):
        wait_until(lambda: metadata("out.zarr")["shape"][0] == 9)
        assert_same(zarr.open_array("out.zarr")[...], DATA[:9])
    run("recover", "out.zarr")
    assert_holds("out.zarr", DATA[:9])


@pytest.mark.parametrize("live", [[], ["--live"]])
def test_a_kill_at_any_moment_leaves_the_earlier_frames_whole(live):
    begin("start.ome.zarr", 9, *SHARDS, *HALVED)

    def command(name):
        shutil.copytree("start.ome.zarr", name)
        return ["convert", "-", name, *FRAMES, "--append", "--threads", 1, *live]

    stream = DATA[9:].tobytes()
    count = len(calls_of(command("whole.ome.zarr"), "write rename", stdin=stream))
    for number in points(count, 3):
        name = f"try{number}.ome.zarr"
        attempt(command(name), environment("write rename", "kill", number), stream)
        shown = zarr.open_array(f"{name}/0")[...]
        assert_same(shown, DATA[: max(9, len(shown))])
        if not live:
            run("verify", name)
        run("recover", name, status=(0, 2))
        frames = run_json("info", name)["shape"][0]
        assert_holds(name, DATA[: max(frames, len(shown))])


def test_a_stream_along_another_axis_is_refused_by_that():
    options = ["o.ome.zarr", "--shape", "auto,2,6,20", "--axes", "zcyx", "--dtype", "u2"]
    run("convert", "-", *options, stdin=DATA.tobytes())
    assert "and the stream along z" in refusal("convert", "-", *options, "--append")


def test_an_append_through_a_link_is_recovered_through_it():
    begin("o.zarr", 4)
    Path("latest.zarr").symlink_to("o.zarr")
    too_short = ["--shape", "2,12,20", *FRAMES[2:], "--append"]
    run("convert", "-", "latest.zarr", *too_short, stdin=DATA[4:7].tobytes(), status=2)
    run("recover", "latest.zarr")
    assert_holds("o.zarr", DATA[:6])
