"""A fault in any stage of the converter must not get past `verify` in the same faulty program."""

import os
import re
from pathlib import Path

import h5py
import hdf5plugin
import numcodecs
import numpy as np
import pytest
import tifffile
import zarr

import support
from support import noise, run, saved

DATA = noise((3, 24, 24)) % 16  # Blosc does not shuffle what it cannot compress


def npy():
    return saved(DATA)


def swapped_npy():
    return saved(DATA.astype(">u2"))


def padded_rows():
    np.pad(DATA, [(0, 0), (0, 0), (0, 2)]).tofile("in.raw")
    return "in.raw"


def hdf5(data=DATA, **filters):
    def write():
        with h5py.File("in.h5", "w") as file:
            file.create_dataset("image", data=data, chunks=(1, 24, 24), **filters)
        return "in.h5"

    return write


def virtual_hdf5():
    """Only the library can read it, with the filters that dicer lends it."""
    layout = h5py.VirtualLayout(DATA.shape, DATA.dtype)
    layout[...] = h5py.VirtualSource(hdf5(**hdf5plugin.Bitshuffle())(), "image", DATA.shape)
    with h5py.File("virtual.h5", "w") as file:
        file.create_virtual_dataset("image", layout)
    return "virtual.h5"


def zarr2(step):
    def write():
        zarr.create_array("in.zarr", data=DATA, zarr_format=2, filters=[step], compressors=None)
        return "in.zarr"

    return write


def tiff(compression):
    def write():
        tifffile.imwrite(
            "in.tif", DATA, photometric="minisblack", compression=compression, predictor=True
        )
        return "in.tif"

    return write


def masked():
    saved(noise(DATA.shape, "bool"), "mask.npy")
    return npy()


def union():
    run("convert", npy(), "union.zarr", "--missing", 7)
    return "union.zarr"


PADDED = "--shape 3,24,24 --dtype u2 --row-bytes 52"

# The fault, the source, its options, and the output's options.
FILES = [
    ("reading", npy, "", ""),
    ("row padding", padded_rows, PADDED, ""),
    ("byte swap", swapped_npy, "", ""),
    ("byte swap", hdf5(DATA.astype(">u2")), "", ""),
    ("unshuffle", hdf5(shuffle=True), "", ""),
    ("unshuffle", zarr2(numcodecs.Shuffle(2)), "", ""),
    ("unshuffle bits", hdf5(**hdf5plugin.Bitshuffle()), "", ""),
    ("unshuffle bits", virtual_hdf5, "", ""),
    ("undo delta", zarr2(numcodecs.Delta("u2")), "", ""),
    ("undo delta", tiff("zlib"), "", ""),
    ("undo delta", tiff("lzw"), "", ""),
    ("select", npy, "--select x=1:9", ""),
    ("order", npy, "--order zxy", ""),
    ("pad-to", npy, "--pad-to x=30", ""),
    ("astype", npy, "--astype int32", ""),
    ("missing", npy, "--missing 7", ""),
    ("fill-missing", union, "--fill-missing 7", ""),
    ("pack union", masked, "--mask mask.npy", ""),
    ("pack union", union, "", ""),
    ("unpack union", npy, "--missing 7", ""),
    ("scatter", npy, "", ""),
    ("chunk padding", npy, "", "--chunk 2,16,16"),
    ("reduce", npy, "", "--to ome-zarr --levels 2"),
    ("shuffle", npy, "--order zxy", "--codec blosc-lz4 --shuffle byte"),
    ("scatter", npy, "", "--codec none"),
    ("encode", npy, "", "--codec zstd"),
    ("shuffle bits", npy, "", "--codec blosc-lz4 --shuffle bit"),
    ("encode", npy, "", ""),
    ("placing", npy, "", "--chunk 3,8,8"),
    ("writing", npy, "", ""),
]

STREAMS = [
    ("reading", ""),
    ("row padding", "--shape auto,24,22 --row-bytes 48"),
    ("byte swap", "--dtype >u2"),
    ("select", "--select x=1:9"),
    ("order", "--order zxy"),
    ("pad-to", "--pad-to x=30"),
    ("astype", "--astype int32"),
    ("missing", "--missing 7"),
    ("scatter", "--select x=::2"),
    ("encode", ""),
]


@pytest.fixture(autouse=True)
def program_with_faults(monkeypatch):
    program = Path(support.DICER).with_name("dicer_with_planted_faults")
    monkeypatch.setattr(support, "DICER", str(program))


def with_fault(fault, *args, fires=True, **options):
    done = run(*args, env=os.environ | {"DICER_PLANTED_FAULT": fault}, **options)
    assert Path("fired").exists() == fires
    Path("fired").unlink(missing_ok=True)
    return done


def assert_caught_at_once(fault, command, **options):
    run(*command, "--verify", **options)
    with_fault(fault, *command, "--verify", "--overwrite", status=1, **options)


@pytest.mark.parametrize(("fault", "write_source", "reading", "writing"), FILES)
def test_a_fault_is_caught(fault, write_source, reading, writing):
    source, reading = write_source(), reading.split()
    options = [*reading, *writing.split(), "--no-sync"]
    assert_caught_at_once(fault, ["convert", source, "checked.zarr", *options])
    with_fault(fault, "convert", source, "out.zarr", *options)
    with_fault(fault, "verify", source, "out.zarr", *reading, status=1, fires=False)


@pytest.mark.parametrize(("fault", "options"), STREAMS)
def test_a_fault_in_a_stream_is_caught(fault, options):
    options = options.split()
    for flag, default in (("--shape", "auto,24,24"), ("--dtype", "u2")):
        options += [] if flag in options else [flag, default]
    assert_caught_at_once(fault, ["convert", "-", "out.zarr", *options], stdin=DATA.tobytes())


@pytest.mark.parametrize(("fault", "options"), [("reading", []), ("order", ["--order", "zxy"])])
def test_the_recorded_digest_is_that_of_the_bytes_that_came(fault, options):
    options = ["--shape", "auto,24,24", "--dtype", "u2", *options]
    with_fault(fault, "convert", "-", "out.zarr", *options, stdin=DATA.tobytes())
    assert "XXH3-128" in with_fault(fault, "verify", "out.zarr", status=1, fires=False).stderr


@pytest.mark.parametrize("command", ["gather", "scatter"])
def test_a_fault_in_an_indexed_move_is_caught(command):
    Path("indices.txt").write_text("2\n0\n")
    inputs = [npy()] if command == "gather" else [saved(DATA[:2] + 1, "buffer.npy")]
    options = ["--indices", "indices.txt", "--axis", "0"]
    options += ["--into", npy()] if command == "scatter" else []
    assert_caught_at_once("indexed move", [command, *inputs, "out.zarr", *options])


def test_a_fault_in_reading_a_level_back_is_caught():
    source = saved(noise((300, 300), "bool"))
    assert_caught_at_once("unpack bits", ["convert", source, "out.ome.tif", "--levels", 3])


def test_every_fault_is_tried():
    source = Path(__file__).with_name("planted_faults.cpp").read_text()
    planted = set(re.findall(r'(?:fires|spoil)\("([^"]+)"', source))
    assert planted == {case[0] for case in FILES} | {"indexed move", "unpack bits"}
