import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import tifffile
import xxhash
import zarr

from formulas import next_level
from support import DICER, assert_same, metadata, noise, read_zarr, refusal, run, run_json, saved

FRAMES = ["--shape", "auto,9,13", "--dtype", "uint16"]


def recorded_digest(path):
    return metadata(path)["attributes"]["dicer"]["stream"]["xxh3_128"]


def test_three_9x13_frames_into_16x16_chunks():
    data = noise((3, 9, 13))
    options = ["--chunk", "1,16,16", "--shard", "none", "--codec", "none", "--no-checksum"]
    run("convert", "-", "out.zarr", *FRAMES, *options, stdin=data.tobytes())
    assert_same(read_zarr("out.zarr"), data)
    assert Path("out.zarr/c/2/0/0").read_bytes() == np.pad(data[2], [(0, 7), (0, 3)]).tobytes()


def test_appends_split_mid_row_and_mid_element():
    data = noise((5, 9, 13))
    command = [DICER, "convert", "-", "out.zarr", *FRAMES, "--chunk", "2,4,4", "-q"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0) as process:
        for piece in np.split(data.ravel().view("u1"), [1, 8, 27, 233, 234, 235, 701, 1169]):
            process.stdin.write(piece.tobytes())
            time.sleep(0.02)
    assert process.returncode == 0
    assert_same(read_zarr("out.zarr"), data)


@pytest.mark.parametrize("frames", [1, 4, 8, 9])
def test_a_pyramid_of_any_number_of_frames(frames):
    data = noise((frames, 9, 13))
    options = ["--chunk", "2,4,4", "--shard", "4,8,8", "--verify"]
    run("convert", "-", "out.ome.zarr", *FRAMES, *options, stdin=data.tobytes())
    assert recorded_digest("out.ome.zarr/0") == xxhash.xxh3_128_hexdigest(data.tobytes())
    for level in range(3):
        assert_same(read_zarr(f"out.ome.zarr/{level}"), data)
        data = next_level(data, (1, 2, 2))


def test_verify_checks_the_digest():
    run("convert", "-", "out.zarr", *FRAMES, "--order", "xzy", stdin=noise((5, 9, 13)).tobytes())
    run("verify", "out.zarr")
    zarr.open_array("out.zarr")[3, 3, 3] ^= 1
    assert "XXH3-128" in run("verify", "out.zarr", status=1).stderr


@pytest.mark.parametrize("name", ["out.zarr", "out.npy"])
@pytest.mark.parametrize(("shape", "frames"), [((9, 13), 3), ((700, 900), 4)])
def test_a_stream_that_ends_inside_a_frame_keeps_its_whole_frames(name, shape, frames):
    data = noise((frames + 1, *shape))
    options = ["--shape", f"auto,{shape[0]},{shape[1]}", "--dtype", "u2", "--verify"]
    message = refusal("convert", "-", name, *options, stdin=data.tobytes()[:-33])
    assert f"{data[0].nbytes - 33} bytes left over" in message
    assert_same(np.load(name) if name == "out.npy" else read_zarr(name), data[:frames])
    run("verify", name)


def test_a_stated_length_must_match():
    data = noise((5, 9, 13))
    options = ["--dtype", "u2", "--levels", 2, "--verify"]
    assert "more than" in refusal(
        "convert", "-", "long.ome.zarr", "--shape", "4,9,13", *options, stdin=data.tobytes()
    )
    assert "5 of 8" in refusal(
        "convert", "-", "short.ome.zarr", "--shape", "8,9,13", *options, stdin=data.tobytes()
    )
    assert "empty" in refusal("convert", "-", "none.zarr", *FRAMES)
    assert [path.name for path in Path().glob("*.zarr")] == ["short.ome.zarr"]
    assert not list(Path().glob("none*"))
    assert_same(read_zarr("short.ome.zarr/1"), next_level(data, (2, 2, 2)))


@pytest.mark.parametrize("name", ["out.zarr", "out.npy", "-"])
@pytest.mark.parametrize(
    ("options", "formula"),
    [
        (["--select", "z=1::2,x=2:9"], lambda a: a[1::2, :, 2:9]),
        (["--select", "z=2:4,y=::3"], lambda a: a[2:4, ::3]),
        (["--order", "zxy", "--astype", "int32"], lambda a: a.swapaxes(1, 2).astype("i4")),
        (["--order", "xyz"], lambda a: a.T),
        (["--pad-to", "y=10"], lambda a: np.pad(a, [(0, 0), (0, 1), (0, 0)])),
    ],
)
def test_source_options_on_a_stream(name, options, formula):
    data = noise((7, 9, 13))
    stream = b"head" + np.pad(data, [(0, 0), (0, 0), (0, 3)]).tobytes()
    options = [*FRAMES, "--skip", 4, "--row-bytes", 32, *options]
    done = run("convert", "-", name, *options, *([] if name == "-" else ["--verify"]), stdin=stream)
    if name == "-":
        assert done.stdout == formula(data).tobytes()
    else:
        assert_same(np.load(name) if name == "out.npy" else read_zarr(name), formula(data))
        run("verify", "-", name, *options, stdin=stream)


def test_a_selection_past_the_end_of_a_stream_is_reported():
    stream = noise((3, 9, 13)).tobytes()
    assert "kept 2" in refusal(
        "convert", "-", "out.zarr", *FRAMES, "--select", "z=1:9", stdin=stream
    )


def test_files_with_headers_may_be_piped():
    data = noise((3, 9, 13))
    tifffile.imwrite("in.tif", data, photometric="minisblack", compression="zlib")
    for name in ("in.tif", saved(data)):
        run("convert", "-", "out.zarr", "--verify", "--overwrite", stdin=Path(name).read_bytes())
        assert_same(read_zarr("out.zarr"), data)


def test_more_open_shards_than_descriptors():
    data = noise((5, 40, 40))
    options = [
        "--shape",
        "auto,40,40",
        "--dtype",
        "u2",
        "--chunk",
        "1,2,2",
        "--shard",
        "4,2,2",
        "--no-sync",
    ]
    run(
        "convert",
        "-",
        "out.zarr",
        *options,
        stdin=data.tobytes(),
        wrapper=["prlimit", "--nofile=256"],
    )
    assert_same(read_zarr("out.zarr"), data)


@pytest.mark.parametrize("frames", ["auto", "100"])
def test_a_stream_that_ends_early_in_a_spill_window(frames):
    data = noise((3, 1000, 1100))
    options = ["--shape", f"{frames},1000,1100", "--dtype", "u2", "--memory", "48M", "--no-sync"]
    options += ["--chunk", "32,64,64", "--shard", "64,256,256"]
    assert run_json("convert", "-", "out.ome.zarr", *options, "--dry-run")["spills"]
    run(
        "convert",
        "-",
        "out.ome.zarr",
        *options,
        stdin=data.tobytes(),
        status=0 if frames == "auto" else 2,
    )
    assert_same(read_zarr("out.ome.zarr/0"), data)
    run("verify", "out.ome.zarr")


@pytest.mark.parametrize("check", [[], ["--verify"]])
@pytest.mark.parametrize(
    ("options", "formula"),
    [
        ([], lambda a: a),
        (["--select", "z=1::2,y=5:,x=2::3"], lambda a: a[1::2, 5:, 2::3]),
        (["--select", "y=7:8,x=9:10", "--order", "xzy"], lambda a: a[:, 7:8, 9:10]),
        (["--astype", "float64", "--order", "yxz"], lambda a: a.astype("f8")),
        (
            ["--select", "x=:100", "--pad-to", "z=7,y=333,x=101", "--fill", 9],
            lambda a: np.pad(a[..., :100], [(0, 2), (0, 32), (0, 1)], constant_values=9),
        ),
    ],
)
def test_the_digest_is_that_of_the_values_in_their_order_of_arrival(options, formula, check):
    data = noise((5, 301, 467))
    rows = np.pad(data.astype(">u2").view("u1"), [(0, 0), (0, 0), (0, 3)], constant_values=5)
    options = ["--shape", "5,301,467", "--dtype", ">u2", "--row-bytes", 937, *options]
    run("convert", "-", "out.zarr", *options, "--skip", 3, *check, stdin=b"abc" + rows.tobytes())
    assert recorded_digest("out.zarr") == xxhash.xxh3_128_hexdigest(formula(data).tobytes())


@pytest.mark.parametrize("axis", ["z", "y"])
@pytest.mark.parametrize("options", [[], ["--pad-to", "z=4,x=14"]])
def test_each_output_of_a_split_stream_has_its_own_digest(axis, options):
    data = noise((3, 2, 13))
    expected = np.pad(data, [(0, 1), (0, 0), (0, 1)]) if options else data
    options = ["--shape", "3,2,13", "--dtype", "u2", "--skip", 1, "--split", axis, *options]
    run("convert", "-", f"{{{axis}}}.zarr", *options, "--verify", stdin=b"a" + data.tobytes())
    for n, part in enumerate(np.moveaxis(expected, "zy".index(axis), 0)):
        assert recorded_digest(f"{n}.zarr") == xxhash.xxh3_128_hexdigest(part.tobytes())


@pytest.mark.parametrize("shape", [(9, 13), (700, 900)])
@pytest.mark.parametrize("options", [["auto"], ["3", "--pad-to", "z=5"]])
def test_a_stream_that_ends_after_the_selected_part_of_a_frame(shape, options):
    data = noise((3, *shape))
    options = ["--shape", f"{options[0]},{shape[0]},{shape[1]}", *options[1:], "--dtype", "u2"]
    options += ["--select", "y=:4", "--verify"]
    assert "left over" in refusal("convert", "-", "out.zarr", *options, stdin=data.tobytes()[:-3])
    kept = read_zarr("out.zarr")
    assert_same(kept[:2], data[:2, :4])
    assert recorded_digest("out.zarr") == xxhash.xxh3_128_hexdigest(kept.tobytes())
