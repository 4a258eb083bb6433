"""Frame headers stay with their frames, however a stream ends or goes on."""

import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import zarr

from feeding import fed
from framing import HEADERS, PIXELS, TRAILERS, VOLUMES, assert_holds, convert, framed
from support import DICER, assert_same, refusal, run

VOLUME_BYTES = len(framed()) // len(PIXELS)


def frames(start, stop=None):
    return framed()[start * VOLUME_BYTES : stop and stop * VOLUME_BYTES]


def wait_until_shown(output, count):
    for _ in range(600):
        if (
            Path(output, "0/zarr.json").exists()
            and len(zarr.open_array(f"{output}/0")[...]) >= count
        ):
            return
        time.sleep(0.05)
    raise TimeoutError(f"{output} does not show {count} frames")


@pytest.mark.parametrize("output", ["out.ome.zarr", "out.ome.zarr --live", "out.h5"])
@pytest.mark.parametrize("extra", [2, 100, VOLUME_BYTES - 1])
def test_a_cut_frame_is_left_over_with_its_headers(output, extra):
    name, *options = output.split()
    data = framed()[: 3 * VOLUME_BYTES + extra]
    convert("stream", name, *VOLUMES, *options, "--verify", data=data, status=2)
    assert_holds(name, lambda array: array[:3])
    assert Path(f"{name}.leftover").read_bytes() == data[-extra:]


@pytest.mark.parametrize("output", ["out.ome.zarr", "out.h5", "out.ome.tif"])
def test_they_are_recovered_from_a_stream_that_was_too_long(output):
    convert("stream", output, "--shape", "3,3,6,7", *VOLUMES[2:], status=2)
    run("recover", output)
    run("verify", output)
    if output.endswith(".tif"):
        assert_same(np.load(f"{output}.frame_trailers.npy"), TRAILERS[:3])
    else:
        assert_holds(output, lambda array: array[:3])


@pytest.mark.parametrize("earlier", [0, 1])
def test_a_live_output_shows_them_and_has_them_after_a_kill(earlier):
    options = [*VOLUMES, "--live", "--publish-every", "0.1", "--no-sync", "-q"]
    if earlier:
        convert("stream", "out.ome.zarr", *VOLUMES, data=frames(0, earlier))
    command = [DICER, "convert", "-", "out.ome.zarr", *options, *["--append"] * earlier]
    with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0) as process:
        for count in range(earlier + 1, 4):
            process.stdin.write(frames(count - 1, count))
            wait_until_shown("out.ome.zarr", count)
            assert_same(zarr.open_array("out.ome.zarr/frame_headers")[...], HEADERS[:count])
        process.send_signal(signal.SIGKILL)
    run("recover", "out.ome.zarr")
    assert_holds("out.ome.zarr", lambda array: array[:3])
    run("verify", "out.ome.zarr")


def test_a_cropped_plane_is_shown_with_its_trailer():
    options = [*VOLUMES, "--select", "y=1:3", "--live", "--publish-every", "0.05", "--no-sync"]
    with fed("out.ome.zarr", *options, data=frames(0, 3)[:-2]) as process:
        wait_until_shown("out.ome.zarr", 2)
        time.sleep(0.3)
        assert_same(zarr.open_array("out.ome.zarr/frame_trailers")[...], TRAILERS[:2])
        process.kill()
    run("recover", "out.ome.zarr")
    assert_same(zarr.open_array("out.ome.zarr/frame_trailers")[...], TRAILERS[:2])


@pytest.mark.parametrize("missing", [2, 20])
def test_a_split_of_cropped_planes_ends_with_its_stream(missing):
    options = [*VOLUMES, "--select", "y=1:3", "--split", "t"]
    convert("stream", "t{t}.zarr", *options, data=frames(0, 3)[:-missing], status=2)
    assert sorted(path.name for path in Path().glob("t*.zarr")) == ["t0.zarr", "t1.zarr"]
    assert Path("t{t}.zarr.leftover").read_bytes() == frames(2, 3)[:-missing]


@pytest.mark.parametrize("output", ["out.zarr", "out.ome.zarr"])
def test_they_are_appended_with_their_frames(output):
    convert("file", output, *VOLUMES, data=frames(0, 1))
    convert("stream", output, *VOLUMES, "--append", "--verify", data=frames(1, 3))
    one_volume = ["--shape", "3,6,7", "--axes", "zyx", *VOLUMES[4:]]
    convert("file", output, *one_volume, "--append", "--verify", data=frames(3))
    assert_holds(output)
    run("verify", output)


def test_appended_frames_must_have_the_same_headers():
    convert("stream", "framed.zarr", *VOLUMES)
    convert("stream", "bare.zarr", *VOLUMES[:6], data=PIXELS.tobytes())
    appending = ["convert", "-", "--append"]
    assert "frame_headers" in refusal(*appending, "framed.zarr", *VOLUMES[:6])
    assert "frame_headers" in refusal(*appending, "bare.zarr", *VOLUMES)
    assert_holds("framed.zarr")
