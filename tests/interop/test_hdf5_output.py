import subprocess
from pathlib import Path

import h5py
import hdf5plugin  # noqa: F401
import numpy as np
import pytest

from support import NUMERIC_TYPES, assert_same, noise, refusal, run, run_json, saved


@pytest.mark.parametrize("dtype", [*NUMERIC_TYPES, "V5"])
def test_every_type(dtype):
    data = noise((5, 37, 43), dtype)
    run("convert", saved(data), "out.h5", "--chunk", "4,16,16", "--verify")
    with h5py.File("out.h5") as file:
        assert_same(file["data"][...], data)
        assert (file["data"].compression, file["data"].compression_opts) == ("gzip", 1)
        assert file["data"].shuffle and file["data"].fletcher32


@pytest.mark.parametrize("shuffle", ["none", "byte"])
@pytest.mark.parametrize("codec", ["none", "gzip:6", "zstd:3", "blosc-zstd", "blosc-lz4"])
def test_every_codec(codec, shuffle):
    data = noise((9, 70, 90)) >> 7
    run("convert", saved(data), "out.h5", "--codec", codec, "--shuffle", shuffle, "--verify")
    with h5py.File("out.h5") as file:
        assert_same(file["data"][...], data)


def test_h5dump_reads_the_default_output():
    data = noise((5, 37, 43))
    run("convert", saved(data), "out.h5", "--name", "entry/frames", "--chunk", "8,16,64")
    subprocess.run(["h5dump", "-d", "/entry/frames", "-b", "LE", "-o", "x", "out.h5"], check=True)
    assert Path("x").read_bytes() == data.tobytes()
    assert subprocess.run(["h5dump", "-A", "out.h5"], capture_output=True).returncode == 0


def test_levels_are_datasets_that_read_as_one_pyramid():
    data = noise((8, 40, 48), "uint8")
    scale = ["--scale", "z=500nm,y=0.5um,x=0.5um"]
    run("convert", saved(data), "out.h5", "--levels", "3", "--downsample", "nearest", *scale)
    with h5py.File("out.h5") as file:
        assert list(file) == ["data", "data_1", "data_2"]
        assert_same(file["data_2"][...], data[::4, ::4, ::4])
        assert [dim.label for dim in file["data"].dims] == ["z", "y", "x"]
        np.testing.assert_allclose(file["data_1"].attrs["element_size_um"], [1, 1, 1])
    assert run_json("info", "out.h5")["levels"] == [[8, 40, 48], [4, 20, 24], [2, 10, 12]]
    assert run("cat", "out.h5", "--level", "1").stdout == data[::2, ::2, ::2].tobytes()
    with h5py.File("out.h5", "r+") as file:
        file["data_2"][1, 2, 3] ^= 1
    assert "level 1" in run("verify", "out.h5", status=1).stderr


def test_chunks_of_fill_are_left_out():
    data = np.full((32, 32), 7, "int16")
    data[20, 20] = 1
    run("convert", saved(data), "out.h5", "--chunk", "16,16", "--fill", "7", "--verify")
    with h5py.File("out.h5") as file:
        assert file["data"].id.get_num_chunks() == 1
        assert_same(file["data"][...], data)


def test_a_stream_grows_the_dataset():
    data = noise((21, 20, 30))
    options = ["--shape", "auto,20,30", "--dtype", "uint16", "--chunk", "4,16,16", "--levels", "3"]
    run("convert", "-", "out.h5", *options, "--verify", stdin=data.tobytes())
    with h5py.File("out.h5") as file:
        assert_same(file["data"][...], data)
    assert "stream digest" in [check["name"] for check in run_json("verify", "out.h5")["checks"]]


def test_a_union_is_a_group():
    data = noise((20, 30), "int32") % 5
    run("convert", saved(data), "out.h5", "--missing", "3", "--verify")
    with h5py.File("out.h5") as file:
        assert list(file["data"].attrs["union_members"]) == ["missing", "int32"]
        assert_same(file["data/tags"][...], (data != 3).astype("uint8"))
        assert_same(file["data/int32"][...], np.where(data == 3, 0, data))
    assert run("cat", "out.h5", "--fill-missing", "3").stdout == data.tobytes()


def test_options_of_other_formats_are_refused():
    source = saved(noise((4, 4)))
    assert "--shard" in refusal("convert", source, "out.h5", "--shard", "4,4")
    assert "--name" in refusal("convert", source, "out.zarr", "--name", "x")
