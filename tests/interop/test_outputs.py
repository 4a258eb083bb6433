"""Every kind of output, as zarr-python, tensorstore and numpy read it."""

from pathlib import Path

import numpy as np
import pytest
import zarr

from support import (
    NUMERIC_TYPES,
    assert_same,
    files_in,
    listed,
    metadata,
    noise,
    read_zarr,
    run,
    run_json,
    saved,
)

CODECS = [
    ["none"], ["zstd"], ["zstd:-3"], ["gzip:6"], ["gzip:0"], ["blosc-zstd"], ["blosc-zstd:5"],
    ["blosc-lz4"], ["blosc-zstd", "--shuffle", "bit"], ["blosc-lz4", "--shuffle", "none"],
    ["BLOSC-ZSTD", "--no-checksum"], ["none", "--no-checksum"],
]  # fmt: skip


@pytest.mark.parametrize("shard", ["8,32,48", "none"])
@pytest.mark.parametrize("codec", CODECS, ids=" ".join)
def test_every_codec(codec, shard):
    data = noise((11, 37, 53)) >> 7
    data[:4] = noise((4, 37, 53))  # these chunks do not compress
    options = ["--chunk", "4,16,16", "--shard", shard, "--codec", *codec]
    run("convert", saved(data), "out.zarr", "--verify", *options)
    assert_same(read_zarr("out.zarr"), data)
    array = zarr.open_array("out.zarr", mode="r")
    assert (array.chunks, array.shards) == ((4, 16, 16), None if shard == "none" else (8, 32, 48))
    checksummed = any(type(c).__name__ == "Crc32cCodec" for c in array.compressors)
    assert checksummed == ("--no-checksum" not in codec)


@pytest.mark.parametrize("dtype", [*NUMERIC_TYPES, "V1", "V5", "V300"])
def test_every_element_type(dtype):
    data = noise((5, 19, 23), dtype)
    source = saved(data)
    for name in ("out.zarr", "out.ome.zarr"):
        run("convert", source, name, "--chunk", "4,8,8", "--verify")
    for name in ("out.npy", "out.raw"):
        run("convert", "out.zarr", name, "--verify")
    assert_same(read_zarr("out.zarr"), data)
    assert_same(read_zarr("out.ome.zarr/0"), data)
    assert_same(np.load("out.npy"), data)
    assert Path("out.raw").read_bytes() == data.tobytes() == run("convert", source, "-").stdout


@pytest.mark.parametrize(
    "shape", [(1,), (100_003,), (2, 3, 1, 2, 3, 2, 2, 3, 2, 5), (1, 2) * 11 + (1,) * 10, (0, 4)]
)
def test_rank_1_to_32(shape):
    data = noise(shape)
    run("convert", saved(data), "out.zarr", "--verify")
    run("convert", "out.zarr", "out.npy", "--verify")
    assert_same(read_zarr("out.zarr"), data)
    assert_same(np.load("out.npy"), data)


def test_rank_10_permuted_into_ragged_chunks():
    data = noise((2, 3, 1, 2, 3, 2, 2, 3, 2, 5))
    order = [9, 0, 4, 2, 7, 1, 3, 8, 6, 5]
    names = listed(f"d{d}" for d in order)
    run(
        "convert",
        saved(data),
        "out.zarr",
        "--order",
        names,
        "--chunk",
        listed([2] * 10),
        "--verify",
    )
    assert_same(read_zarr("out.zarr"), data.transpose(order))


@pytest.mark.parametrize(
    ("dtype", "text", "fill"),
    [
        ("int16", "-7", -7),
        ("float32", "nan", np.nan),
        ("float16", "-inf", -np.inf),
        ("bool", "true", True),
        ("complex64", "1-2j", 1 - 2j),
        ("uint64", str(2**64 - 1), 2**64 - 1),
        ("float32", "0.1", 0.1),
    ],
)
def test_chunks_of_fill_are_not_stored(dtype, text, fill):
    data = np.full((8, 8), fill, dtype)
    data[5, 1] = 0
    options = ["--chunk", "4,4", f"--fill={text}", "--verify"]
    run("convert", saved(data), "loose.zarr", "--shard", "none", *options)
    run("convert", saved(data), "sharded.zarr", "--shard", "4,8", *options)
    assert list(files_in("loose.zarr")) == ["c/1/0", "zarr.json"]
    assert len(files_in("sharded.zarr")["c/0/0"]) == 2 * 16 + 4  # only its index
    assert_same(read_zarr("loose.zarr"), data)
    assert_same(read_zarr("sharded.zarr"), data)


def test_negative_zero_is_not_fill():
    run("convert", saved(np.full((4, 4), -0.0)), "out.zarr")
    assert np.signbit(zarr.open_array("out.zarr", mode="r")[...]).all()


def test_given_shapes_are_kept_and_others_shrink():
    source = saved(noise((3, 9, 13)))
    run("convert", source, "given.zarr", "--chunk", "16,16,16", "--shard", "x=64")
    run("convert", source, "usual.zarr")
    run("convert", source, "shard.zarr", "--shard", "4,6,20")
    shapes = [
        (a.chunks, a.shards)
        for a in map(zarr.open_array, ("given.zarr", "usual.zarr", "shard.zarr"))
    ]
    assert shapes == [
        ((16, 16, 16), (16, 16, 64)),
        ((3, 9, 13), (3, 9, 13)),
        ((2, 6, 10), (4, 6, 20)),
    ]


def test_the_same_command_writes_the_same_bytes():
    source = saved(noise((40, 300, 300)) >> 8)
    for name, threads in (("a.ome.zarr", 1), ("b.ome.zarr", 7)):
        run(
            "convert",
            source,
            name,
            "--chunk",
            "8,32,32",
            "--shard",
            "16,128,128",
            "--threads",
            threads,
        )
    assert files_in("a.ome.zarr") == files_in("b.ome.zarr")
    assert not [name for name in files_in("a.ome.zarr") if "partial" in name]


def test_plain_zarr_keeps_calibration():
    options = ["--axes", "cyx", "--scale", "y=2nm,x=0.25", "--channels", 'a"<b,細胞']
    run("convert", saved(noise((2, 4, 4))), "out.zarr", *options)
    assert metadata("out.zarr")["dimension_names"] == ["c", "y", "x"]
    info = run_json("info", "out.zarr")
    assert [(a["scale"], a["unit"]) for a in info["axes"]] == [
        (None, None),
        (2, "nanometer"),
        (0.25, None),
    ]
    assert info["channels"] == ['a"<b', "細胞"]
