"""Several named pipes are read side by side into one image."""

import json
import os
import signal
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pytest

from support import DICER, assert_same, noise, read_zarr, refusal, run, run_json

FRAMES = ["--shape", "auto,32,48", "--axes", "tyx", "--dtype", "uint16"]
CAMERAS = noise((3, 10, 32, 48))
JOINED = CAMERAS.swapaxes(0, 1)


@contextmanager
def converting(output, *options, names=("0", "1", "2"), status=0, wrapper=()):
    """Runs dicer on the pipes cam0, cam1, ..., and fills in its report when it has ended."""
    for name in names:
        os.mkfifo(f"cam{name}")
    command = [*wrapper, DICER, "convert", "cam{c}", output, "--no-sync", "--json", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            yield process
            report, process.messages = process.communicate(timeout=60)
        finally:
            process.kill()
    assert process.returncode == status, process.messages
    process.report = json.loads(report or "{}")


def send_each_whole(cameras, order=(2, 0, 1)):
    for c in order:
        Path(f"cam{c}").write_bytes(bytes(cameras[c]))


def leftovers():
    return sorted(path.read_bytes() for path in Path().glob("*.leftover*"))


@pytest.mark.parametrize("output", ["out.ome.zarr", "out.zarr", "out.h5", "out.npy", "out.bin"])
def test_pipes_and_files_give_the_same_image(output):
    with converting(output, *FRAMES, "--verify"):
        send_each_whole(CAMERAS)
    assert run("cat", output).stdout == JOINED.tobytes()
    for c, frames in enumerate(CAMERAS):
        Path(f"cam{c}.raw").write_bytes(frames.tobytes())
    assert run("cat", "cam{c}.raw", *FRAMES).stdout == JOINED.tobytes()
    run("verify", "--whole", "cam{c}.raw", output, *FRAMES)
    assert leftovers() == []


def test_one_program_writes_frames_larger_than_a_pipe_to_all_in_turn():
    cameras = noise((2, 3, 1024, 1100))
    options = ["--shape", "3,1024,1100", "--dtype", "uint16", "--codec", "none"]
    with converting("out.zarr", *options, names="01"), ExitStack() as stack:
        pipes = {c: stack.enter_context(open(f"cam{c}", "wb")) for c in (1, 0)}
        for t in range(3):
            for c, pipe in pipes.items():
                pipe.write(cameras[c, t])
                pipe.flush()
    assert_same(read_zarr("out.zarr"), cameras.swapaxes(0, 1))


def test_a_pipe_may_run_further_ahead_than_memory_reaches():
    frame, count = noise((1024, 1024)), 80
    options = ["--shape", "auto,1024,1024", "--dtype", "uint16", "--select", "y=0:2"]
    timed = ["/usr/bin/time", "-f", "%M", "-o", "peak"]
    with converting("out.zarr", *options, "--memory", "128M", names="01", wrapper=timed):
        for c in (1, 0):
            with open(f"cam{c}", "wb") as pipe:
                for t in range(count):
                    pipe.write(frame + np.uint16(2 * t + c))
    steps = np.arange(2 * count, dtype="uint16").reshape(count, 2, 1, 1)
    assert_same(read_zarr("out.zarr"), frame[:2] + steps)
    assert int(Path("peak").read_text()) < 128 * 1024


@pytest.mark.parametrize("axes", ["tyx", "tcyx", "ctyx"])
def test_names_prefixes_and_headers(axes):
    headers = noise((2, 10, 8), "uint8")
    sent = np.concatenate([headers, CAMERAS[:2].reshape(2, 10, -1).view("u1")], axis=-1)
    options = ["--shape", "auto,32,48", "--dtype", "uint16", "--axes", axes, "--skip", "5"]
    names = ["_green", "_red"]
    with converting("out.zarr", *options, "--frame-header", "8", "--verify", names=names):
        for name, frames in zip(names, sent, strict=True):
            Path(f"cam{name}").write_bytes(b"start" + frames.tobytes())
    assert_same(read_zarr("out.zarr"), JOINED[:, :2])
    assert_same(read_zarr("out.zarr/frame_headers"), headers.swapaxes(0, 1))
    assert run_json("info", "out.zarr")["channels"] == names


def test_each_may_send_a_single_plane():
    with converting("out.zarr", "--shape", "32,48", "--dtype", "uint16"):
        send_each_whole(CAMERAS[:, 0])
    assert_same(read_zarr("out.zarr"), CAMERAS[:, 0])


def test_each_may_get_an_output_of_its_own():
    with converting("out{c}.zarr", *FRAMES, "--split", "c"):
        send_each_whole(CAMERAS)
    for c, frames in enumerate(CAMERAS):
        assert_same(read_zarr(f"out{c}.zarr"), frames)


def test_a_pattern_must_say_which_axis_they_make():
    os.mkfifo("cam0")
    assert "'cam{c}'" in refusal("convert", "cam*", "out.zarr", *FRAMES)


@pytest.mark.parametrize("output", ["out.ome.zarr", "out.h5", "out.bin"])
@pytest.mark.parametrize("sent", [(10, 7, 10), (7, 10, 10), (10, 10, 7.5), (7.5, 8, 7)])
def test_what_follows_the_shortest_pipe_is_left_over(output, sent):
    size = CAMERAS[0, 0].nbytes
    streams = [frames.tobytes()[: int(n * size)] for frames, n in zip(CAMERAS, sent, strict=True)]
    with converting(output, *FRAMES, status=2) as process:
        send_each_whole(streams)
    assert f"cam{np.argmin(sent)} ended after 7 frame(s)" in process.messages.decode()
    assert run("cat", output).stdout == JOINED[:7].tobytes()
    assert leftovers() == sorted(data[7 * size :] for data in streams if len(data) > 7 * size)


def test_the_end_of_one_pipe_does_not_wait_for_a_silent_one():
    with ExitStack() as stack, converting("out.zarr", *FRAMES, names="01", status=2):
        silent = stack.enter_context(open("cam0", "wb", buffering=0))
        silent.write(CAMERAS[0].tobytes() + b"more")
        send_each_whole(CAMERAS, order=[1])
    assert_same(read_zarr("out.zarr"), JOINED[:, :2])
    assert leftovers() == [b"more"]


def test_a_signal_keeps_all_that_was_sent():
    cameras = noise((2, 5, 256, 256))
    streams = [cameras[0].tobytes(), cameras[1].tobytes()[: 3 * 2**17 + 11]]
    options = ["--shape", "auto,256,256", "--dtype", "uint16"]
    with ExitStack() as stack, converting("out.zarr", *options, names="01", status=2) as process:
        for c, data in enumerate(streams):
            pipe = stack.enter_context(open(f"cam{c}", "wb"))
            pipe.write(data)
            pipe.flush()
        process.send_signal(signal.SIGTERM)
    assert_same(read_zarr("out.zarr"), cameras[:, :3].swapaxes(0, 1))
    assert leftovers() == sorted(data[3 * 2**17 :] for data in streams)
    assert process.report["stream"]["frames"] == 3


def test_a_pipe_that_is_too_long_loses_nothing():
    with converting("out.bin", "--shape", "9,32,48", *FRAMES[2:], status=2):
        send_each_whole(CAMERAS)
    run("recover", "out.bin")
    assert run("cat", "out.bin").stdout == JOINED[:9].tobytes()
    assert run_json("info", "out.bin")["shape"] == [9, 3, 32, 48]
    assert leftovers() == sorted(frames[9].tobytes() for frames in CAMERAS)
