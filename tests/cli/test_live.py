"""What readers see of a --live output while it grows, and volumes that go straight to chunks."""

import json
import os
import resource
import subprocess
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np
import pytest
import tensorstore
import zarr

from faulty import environment
from support import (
    DICER,
    assert_same,
    files_in,
    metadata,
    noise,
    peak_memory,
    read_zarr,
    refusal,
    run,
    run_json,
)

DATA = noise((21, 50, 70))
FRAMES = ["--shape", "auto,50,70", "--axes", "tyx", "--dtype", "u2", "--no-sync", "-q"]
PROMPT = ["--live", "--publish-every", "0.03"]
DEEP = ["--chunk", "4,32,32", "--shard", "8,32,64"]


@contextmanager
def started(name, *options, **settings):
    command = [DICER, "convert", "-", name, *map(str, options)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0, **settings) as process:
        try:
            yield process
        except BaseException:
            process.kill()
            raise


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def shown(array, axis=0):
    for path in (Path(array, "zarr.json"), Path(array, ".zarray")):
        if path.exists():
            return json.loads(path.read_bytes())["shape"][axis]
    return -1


def by_zarr_python(array):
    return zarr.open_array(array, mode="r")[...]


def by_tensorstore(array):
    driver = "zarr3" if Path(array, "zarr.json").exists() else "zarr"
    spec = {"driver": driver, "kvstore": {"driver": "file", "path": str(Path(array).resolve())}}
    return tensorstore.open(spec).result().read().result()


@contextmanager
def polled(array, expected):
    """Two readers look at the array all the time, and must always find its first frames."""
    done, faults = threading.Event(), []

    def poll(read):
        try:
            while not done.wait(0.005):
                found = read(array)
                assert_same(found, expected[: len(found)])
        except Exception as fault:
            faults.append(fault)

    wait_until(lambda: shown(array) == 0)
    readers = [threading.Thread(target=poll, args=[r]) for r in (by_zarr_python, by_tensorstore)]
    for reader in readers:
        reader.start()
    try:
        yield
    finally:
        done.set()
        for reader in readers:
            reader.join()
    assert not faults


@pytest.mark.parametrize(
    "options",
    [
        [*DEEP, "--threads", 1],
        [*DEEP, "--codec", "none", "--no-checksum"],
        ["--chunk", "1,32,32", "--shard", "8,64,96"],
        ["--chunk", "4,32,32", "--shard", "none"],
        ["--chunk", "4,32,32", "--ngff", "0.4"],
    ],
)
def test_each_frame_is_shown_while_the_camera_is_silent(options):
    data = DATA[:11]
    with started("o.ome.zarr", *FRAMES, *PROMPT, *options) as process:
        with polled("o.ome.zarr/0", data):
            for count, frame in enumerate(data, 1):
                process.stdin.write(frame.tobytes())
                wait_until(lambda count=count: shown("o.ome.zarr/0") == count)
        process.stdin.close()
    assert process.returncode == 0
    run("convert", "-", "plain.ome.zarr", *FRAMES, *options, stdin=data.tobytes())
    assert files_in("o.ome.zarr") == files_in("plain.ome.zarr")


def test_half_a_frame_is_not_shown_and_a_kill_leaves_the_others():
    with started("o.zarr", *FRAMES, "--live") as process:
        process.stdin.write(DATA[:4].tobytes()[:-7])
        start = time.monotonic()
        wait_until(lambda: shown("o.zarr") > 0)
        assert time.monotonic() - start > 1  # it waits for more, which may fill the shard
        process.kill()
    assert_same(read_zarr("o.zarr"), DATA[:3])
    assert len(list(Path("o.zarr/c").rglob("0"))) == 3  # one shard, in two folders
    run("convert", "-", "o.zarr", *FRAMES, "--overwrite", stdin=DATA.tobytes())


def test_an_old_index_still_names_the_right_bytes():
    def chunks(shard):
        index = np.frombuffer(shard.read_bytes()[-16 * 2 - 4 : -4], "<i8").reshape(-1, 2)
        return [(at, shard.read_bytes()[at : at + size]) for at, size in index if at >= 0]

    shard, seen = Path("o.zarr/c/0/0/0"), []
    with started("o.zarr", *FRAMES, *PROMPT, "--chunk", "4,50,70", "--shard", "8,50,70") as process:
        for count, frame in enumerate(DATA[:8], 1):
            process.stdin.write(frame.tobytes())
            wait_until(lambda count=count: shown("o.zarr") == count)
            now = shard.read_bytes()
            assert all(now[at : at + len(chunk)] == chunk for at, chunk in seen[-2:])
            seen += chunks(shard)
        process.kill()


def test_an_index_that_is_too_old_names_no_other_sound_chunk():
    def index():
        return np.frombuffer(shard.read_bytes()[-16 * 2 - 4 : -4], "<i8").reshape(2, 2)

    def send(start, stop):
        process.stdin.write(DATA[start:stop].tobytes())
        wait_until(lambda: shown("o.zarr") == stop)

    shard = Path("o.zarr/c/0/0/0")
    layout = ["--chunk", "4,50,70", "--shard", "8,50,70", "--codec", "none"]
    with started("o.zarr", *FRAMES, *PROMPT, *layout) as process:
        send(0, 1)
        old, size = index()[0]
        send(1, 2)
        time.sleep(5.1)
        send(2, 5)
        assert 0 < abs(index()[1, 0] - old) < size  # the place is used again
        process.kill()


def test_showing_a_shard_again_does_not_write_it_again():
    def written(process):
        return int(Path(f"/proc/{process.pid}/io").read_text().split("wchar:")[1].split()[0])

    frame, count = noise((256, 256)), 20
    options = ["--shape", "auto,256,256", "--dtype", "u2", "--chunk", "1,256,256", "--no-sync"]
    with started("o.zarr", *options, "--shard", "32,256,256", *PROMPT, "-q") as process:
        for sent in range(1, count + 1):
            process.stdin.write(frame.tobytes())
            wait_until(lambda sent=sent: shown("o.zarr") == sent)
        assert written(process) < 2.5 * count * frame.nbytes
        process.kill()


def test_channels_are_named_before_the_first_frame():
    def channels():
        return metadata("o.ome.zarr")["attributes"]["ome"]["omero"]["channels"]

    options = ["--shape", "auto,2,50,70", "--axes", "tcyx", "--dtype", "u2", "-q"]
    with started("o.ome.zarr", *options, *PROMPT, "--channels", "DAPI,GFP") as process:
        wait_until(Path("o.ome.zarr/zarr.json").exists)
        first = channels()
        assert [channel["label"] for channel in first] == ["DAPI", "GFP"]
        process.stdin.write(DATA[:2].tobytes())
        wait_until(lambda: channels()[1]["window"]["end"] == DATA[1].max())
        assert [channel["color"] for channel in channels()] == [c["color"] for c in first]
        process.kill()


def test_outputs_of_a_split_grow_together():
    data = DATA[:10].reshape(5, 2, 50, 70)
    options = ["--shape", "auto,2,50,70", "--axes", "tcyx", "--dtype", "u2", "--split", "c", "-q"]
    with started("{c}.zarr", *options, *PROMPT, *DEEP) as process:
        process.stdin.write(data.tobytes())
        for c in range(2):
            wait_until(lambda c=c: shown(f"{c}.zarr") == 5)
            assert_same(read_zarr(f"{c}.zarr"), data[:, c])
        process.kill()


def test_a_split_is_read_on_while_an_output_is_being_finished():
    data = noise((4, 8, 256, 256))
    options = ["--shape", "auto,8,256,256", "--axes", "tzyx", "--dtype", "u2", "--split", "t"]
    settings = {"env": environment("sync", "slow"), "stderr": subprocess.PIPE}
    with started("t{t}.zarr", *options, "--live", "--progress", "json", **settings) as process:
        process.stdin.write(data.tobytes())
        assert not Path("t1.zarr").exists()
        process.stdin.close()
        last = json.loads(process.stderr.readlines()[-1])
    assert [last[step] for step in ("received", "written", "published")] == [4, 4, 4]
    for t, volume in enumerate(data):
        assert_same(read_zarr(f"t{t}.zarr"), volume)


def test_frames_are_shown_along_the_axis_that_grows():
    options = ["--shape", "30,50,70", "--dtype", "u2", "--order", "yzx", "--astype", "int32", "-q"]
    with started("o.zarr", *options, *PROMPT) as process:
        process.stdin.write(DATA[:5].tobytes())
        wait_until(lambda: shown("o.zarr", 1) == 5)
        assert_same(read_zarr("o.zarr"), DATA[:5].swapaxes(0, 1).astype("i4"))
        process.kill()


def test_progress_counts_frames_at_each_step():
    options = [*FRAMES[:-1], *DEEP, "--live", "--publish-every", 100, "--progress", "json"]
    with started("o.zarr", *options, stderr=subprocess.PIPE) as process:
        process.stdin.write(DATA[:14].tobytes())

        def counts():
            line = json.loads(process.stderr.readline())
            return [line.get(step) for step in ("received", "written", "published")]

        wait_until(lambda: counts() == [14, 12, 8])
        process.kill()


@pytest.mark.parametrize("live", [[], PROMPT])
def test_a_failed_write_ends_it_while_the_camera_is_silent(live):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))

    options = [*FRAMES, "--chunk", "1,50,70", *live]
    with started("o.zarr", *options, stderr=subprocess.PIPE, preexec_fn=limit_files) as process:
        process.stdin.write(DATA[:4].tobytes())
        assert process.wait(30) == 2
        assert b"File too large" in process.stderr.read()


@pytest.mark.parametrize(
    ("options", "words"),
    [(["--publish-every", 1], "needs --live"), (["--live", "--publish-every", 0], "seconds")],
)
def test_publish_every_is_checked(options, words):
    assert words in refusal("convert", "-", "o.zarr", *FRAMES[:-1], *options)


@pytest.mark.parametrize(
    ("shape", "axes", "chunk"),
    [
        ("auto,200,2048,2304", "tzyx", ["--chunk", "1,8,256,256"]),
        ("auto,200,2048,2304", "tzyx", []),
        ("auto,2,200,2048,2304", "tczyx", ["--chunk", "z=8"]),
        ("auto,200,2,2048,2304", "tzcyx", ["--chunk", "z=8"]),
    ],
)
@pytest.mark.parametrize("output", [["o.ome.zarr", "--live"], ["o.h5"]])
def test_deep_volumes_need_no_temporary_file(output, shape, axes, chunk):
    options = ["--shape", shape, "--axes", axes, "--dtype", "u2", *chunk, "--memory", "512M"]
    assert not run_json("convert", "-", *output, *options, "--dry-run")["spills"]


VOLUMES = ["--shape", "auto,40,256,320", "--axes", "tzyx", "--dtype", "u2", "--no-sync"]
VOLUMES += ["--memory", "72M", "--threads", 2]
PLANE_BYTES = 256 * 320 * 2


def volumes():
    return np.resize(noise(100003), (2, 40, 256, 320))


@pytest.mark.parametrize(
    ("name", "options", "planes"),
    [
        ("o.ome.zarr", ["--shard", "1,16,256,320"], 37.5),
        ("o.ome.zarr", ["--shard", "4,16,256,320", *PROMPT], 37.5),
        ("o.ome.zarr", ["--shard", "none"], 24),
        ("o.ome.zarr", [], 2.5),
        ("o.h5", ["--levels", 2, "--codec", "none"], 37.5),
        ("o.npy", None, 37.5),
    ],
)
def test_a_cut_volume_leaves_the_output_and_is_kept_beside_it(name, options, planes):
    data = volumes()
    chunks = [] if options is None else ["--chunk", "1,4,128,160", *options]
    rest = data[1].tobytes()[: int(planes * PLANE_BYTES)]
    refusal("convert", "-", name, *VOLUMES, *chunks, stdin=data[0].tobytes() + rest)
    run("verify", name)
    assert Path(f"{name}.leftover").read_bytes() == rest
    if name == "o.npy":
        assert_same(np.load(name), data[:1])
    elif name == "o.h5":
        with h5py.File(name) as file:
            assert_same(file["data"][...], data[:1])
    else:
        assert_same(read_zarr(f"{name}/0"), data[:1])
        run("convert", "-", "whole.ome.zarr", *VOLUMES, *chunks, stdin=data[0].tobytes())
        assert files_in(name) == files_in("whole.ome.zarr")


def test_a_volume_is_shown_only_when_it_is_whole():
    data = volumes()
    options = [*VOLUMES, *PROMPT, "--chunk", "1,4,128,160", "--shard", "2,8,256,320", "-q"]
    with started("o.zarr", *options) as process:
        process.stdin.write(data.tobytes()[:-PLANE_BYTES])
        wait_until(lambda: shown("o.zarr") == 1 and Path("o.zarr/c/0/1/0/0").exists())
        assert_same(read_zarr("o.zarr"), data[:1])
        process.stdin.write(data[-1, -1].tobytes())
        wait_until(lambda: shown("o.zarr") == 2)
        process.kill()
    assert_same(read_zarr("o.zarr"), data)


def test_volumes_larger_than_the_cap_stay_within_it():
    options = ["--shape", "auto,200,512,512", "--axes", "tzyx", "--dtype", "u2", "--memory", "64M"]
    options += ["--chunk", "z=8", "--live", "--no-sync"]
    assert not run_json("convert", "-", "o.ome.zarr", *options, "--dry-run")["spills"]
    stream = bytes(200 * 512 * 512 * 2)
    assert peak_memory("convert", "-", "o.ome.zarr", *options, stdin=stream) < 64 << 20
    assert os.listdir() == ["o.ome.zarr"]
