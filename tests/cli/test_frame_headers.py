"""The bytes around each plane stay out of the pixels, and are stored beside them."""

import os
import shutil
import struct
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile

from framing import (
    FRAMING,
    HEADERS,
    PIXELS,
    TRAILERS,
    VOLUMES,
    assert_holds,
    convert,
    framed,
    stored,
    written,
)
from proofs import assert_all_held, assert_data_lost
from support import assert_same, noise, read_zarr, refusal, run, run_json


@pytest.mark.parametrize("kind", ["file", "stream"])
@pytest.mark.parametrize(
    "output", ["out.zarr", "out.ome.zarr", "out.ome.zarr --ngff 0.4", "out.ozx", "out.h5"]
)
def test_they_are_arrays_beside_the_image(kind, output):
    name, *options = output.split()
    convert(kind, name, *VOLUMES, *options, "--verify")
    assert_holds(name)
    assert run("cat", name).stdout == PIXELS.tobytes()
    assert run("cat", name, "--array", "frame_headers").stdout == HEADERS.tobytes()
    assert run_json("info", name)["frame_trailers"] == 3
    run("verify", name)
    run("verify", "--strict", written(), name, *VOLUMES)
    convert(kind, name, *VOLUMES, *options, "--overwrite")


@pytest.mark.parametrize("kind", ["file", "stream"])
def test_they_follow_the_frames(kind):
    options = ["--select", "t=1:4:2,y=1:3", "--pad-to", "z=4", "--order", "ztyx", "--verify"]
    convert(kind, "out.zarr", *VOLUMES, *options)
    pixels, headers, trailers = stored("out.zarr")
    assert_same(pixels[:3], PIXELS[1::2, :, 1:3].swapaxes(0, 1))
    assert_same(headers, np.pad(HEADERS[1::2], [(0, 0), (0, 1), (0, 0)]).swapaxes(0, 1))
    assert_same(trailers[:3], TRAILERS[1::2].swapaxes(0, 1))


@pytest.mark.parametrize("kind", ["file", "stream"])
@pytest.mark.parametrize("axis", [0, 1])
def test_each_output_of_a_split_has_its_own(kind, axis):
    name = "tz"[axis]
    options = ["--split", name, "--select", "y=0:2", "--verify"]
    convert(kind, f"v{{{name}}}.zarr", *VOLUMES, *options)
    for index in range(PIXELS.shape[axis]):
        _, headers, trailers = stored(f"v{index}.zarr")
        assert_same(headers, HEADERS.take(index, axis))
        assert_same(trailers, TRAILERS.take(index, axis))


def test_more_frames_than_a_chunk_of_headers_holds():
    pixels, headers = noise((700, 2, 3)), noise((700, 200), "uint8")
    data = framed(pixels, headers, headers[:, :0])
    options = ["--shape", "auto,2,3", "--dtype", "uint16", "--frame-header", "200"]
    convert("stream", "out.zarr", *options, "--verify", data=data)
    assert_same(read_zarr("out.zarr/frame_headers"), headers)
    run("convert", "out.zarr", "back.h5", "--select", "z=5:700:3", "--verify")
    with h5py.File("back.h5") as file:
        assert_same(file["frame_headers"][...], headers[5::3])


@pytest.mark.parametrize(
    ("shape", "options", "frames"),
    [
        ((4, 6, 7, 3), ["--axes", "tyxc"], (4,)),
        ((4, 3, 6, 7), ["--frame-rank", "3"], (4,)),
        ((4, 7), ["--frame-rank", "1"], (4,)),
        ((6, 7), [], ()),
    ],
)
@pytest.mark.parametrize("kind", ["file", "stream"])
def test_what_a_frame_is(kind, shape, options, frames):
    expected = [noise(shape), noise((*frames, 5), "uint8"), noise((*frames, 3), "uint8", seed=1)]
    options = ["--shape", ",".join(map(str, shape)), *FRAMING, *options]
    convert(kind, "out.zarr", *options, "--verify", data=framed(*expected))
    for found, wanted in zip(stored("out.zarr"), expected, strict=True):
        assert_same(found, wanted)
    run("verify", "--strict", written(framed(*expected)), "out.zarr", *options)


@pytest.mark.parametrize("kind", ["file", "stream"])
def test_with_a_prefix_padded_rows_and_the_other_byte_order(kind):
    rows = np.pad(PIXELS, [(0, 0)] * 3 + [(0, 2)]).astype(">u2")
    options = [*VOLUMES[:4], "--dtype", ">u2", *FRAMING[2:], "--skip", "9", "--row-bytes", "18"]
    convert(kind, "out.h5", *options, "--verify", data=bytes(9) + framed(rows))
    assert_holds("out.h5")
    assert_all_held(written(bytes(9) + framed(rows)), *options)
    rows[-1, -1, -1, -1] = 1
    assert_data_lost(written(bytes(9) + framed(rows)), "between rows", *options)


def test_sequential_records_of_fortran():
    planes = noise((3, 5, 4), "float64")
    marker = struct.pack("<i", planes[0].nbytes)
    written(b"".join(marker + plane.tobytes() + marker for plane in planes))
    options = ["--shape", "auto,5,4", "--dtype", "f8", "--frame-header", 4, "--frame-trailer", 4]
    assert_all_held("in.raw", *options, to="out.h5")
    pixels, headers, trailers = stored("out.h5")
    assert_same(pixels, planes)
    assert headers.view("<i4").tolist() == trailers.view("<i4").tolist() == [[160]] * 3


def test_a_series_of_files():
    for t in range(4):
        written(framed(PIXELS[t], HEADERS[t], TRAILERS[t]), f"v{t}.raw")
    assert_all_held("v{t}.raw", "--shape", "3,6,7", *FRAMING)
    assert_holds("out.ome.zarr")


@pytest.mark.parametrize(("first", "second"), [("a.ome.zarr", "b.h5"), ("a.h5", "b.zarr")])
def test_they_pass_on_through_a_later_conversion(first, second):
    convert("file", first, *VOLUMES)
    assert_all_held(first, to=second)
    assert_holds(second)
    assert_data_lost(first, "the frame headers", to="c.ome.tif")


@pytest.mark.parametrize("framed_one", [0, 1])
def test_a_series_in_which_only_some_have_them_leaves_them_out(framed_one):
    convert("file", f"v{framed_one}.zarr", *VOLUMES)
    convert("file", f"v{1 - framed_one}.zarr", *VOLUMES[:6], data=PIXELS.tobytes())
    assert_data_lost("v{c}.zarr", "the frame headers")


def test_an_output_with_no_place_for_them_says_so():
    assert "no place for the frame headers" in convert("file", "out.npy", *VOLUMES).stderr
    assert_same(np.load("out.npy"), PIXELS)
    assert_data_lost("in.raw", "the frame trailers", *VOLUMES, to="out.ome.tif")
    Path("indices.txt").write_text("1\n")
    gather = run("gather", "in.raw", "part.zarr", *VOLUMES, "--indices", "indices.txt")
    assert "leaving out the frame headers" in gather.stderr


@pytest.mark.parametrize("output", ["out.ome.tif", "out.bin"])
def test_those_of_a_stream_then_go_to_files_beside_it(output):
    Path(f"{output}.frame_trailers.npy").write_text("older")
    assert f"{output}.frame_headers.npy" in convert("stream", output, *VOLUMES).stderr
    assert run("cat", output).stdout == PIXELS.tobytes()
    assert_same(np.load(f"{output}.frame_headers.npy"), HEADERS)
    assert_same(np.load(f"{output}.frame_trailers-2.npy"), TRAILERS)
    assert Path(f"{output}.frame_trailers.npy").read_text() == "older"
    if output.endswith(".tif"):
        assert_same(tifffile.imread(output), PIXELS)


@pytest.mark.parametrize("output", ["out.zarr", "out.h5"])
def test_a_header_that_differs_fails_a_comparison(output):
    convert("file", output, *VOLUMES)
    headers = HEADERS.copy()
    headers[2, 1, 4] ^= 1
    written(framed(headers=headers))
    assert "[2,1,4]" in run("verify", "in.raw", output, *VOLUMES, status=1).stderr
    assert "has changed" in refusal("convert", "in.raw", output, *VOLUMES, "--resume")


@pytest.mark.parametrize("damage", ["chunk changed", "chunk lost", "array lost"])
def test_damage_to_them_fails_the_output_alone(damage):
    convert("stream", "out.ome.zarr", *VOLUMES)
    chunk = Path("out.ome.zarr/frame_headers/c/0/0/0")
    if damage == "chunk changed":
        chunk.write_bytes(chunk.read_bytes()[:20] + b"?" + chunk.read_bytes()[21:])
    elif damage == "chunk lost":
        chunk.unlink()
    else:
        shutil.rmtree("out.ome.zarr/frame_headers")
    assert "the frame headers" in run("verify", "out.ome.zarr", status=1).stderr
    assert run("cat", "out.ome.zarr").stdout == PIXELS.tobytes()


def test_a_lost_dataset_of_them_fails_the_output_alone():
    convert("file", "out.h5", *VOLUMES)
    with h5py.File("out.h5", "r+") as file:
        del file["frame_trailers"]
    assert "the frame trailers" in run("verify", "out.h5", status=1).stderr


def test_a_kept_source_is_restored():
    convert("file", "out.zarr", *VOLUMES, "--keep", "rest", "--verify")
    assert_holds("out.zarr")
    os.remove("in.raw")
    run("restore", "out.zarr", "back")
    assert Path("back/in.raw").read_bytes() == framed()


@pytest.mark.parametrize("output", ["out.zarr", "out.h5"])
def test_a_union_has_them_too(output):
    convert("file", output, *VOLUMES, "--missing", "0", "--verify")
    run("verify", "--whole", "in.raw", output, *VOLUMES, "--missing", "0")
    array = "frame_headers" if output == "out.zarr" else "data/frame_headers"
    assert run("cat", output, "--array", array).stdout == HEADERS.tobytes()


def test_what_cannot_be_meant_is_refused():
    written()
    assert "--shape and --dtype" in refusal("cat", "in.raw", "--frame-header", "4")
    assert "--frame-header" in refusal("cat", "in.raw", *VOLUMES[:-1], "2")
    assert "limit" in refusal("cat", "in.raw", *VOLUMES[:-1], "2M")
    assert "extents" in refusal("cat", "in.raw", *VOLUMES, "--frame-rank", "4")
    assert "needs" in refusal("cat", "in.raw", *VOLUMES[:6], "--frame-rank", "2")
