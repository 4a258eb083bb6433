"""HDF5 as h5py writes it."""

from pathlib import Path

import h5py
import hdf5plugin
import numpy as np
import pytest

from support import NUMERIC_TYPES, calibration_of, check_source, noise, refusal, run, run_json


def write(data, name="in.h5", **options):
    with h5py.File(name, "w") as file:
        file.create_dataset("data", data=data, **options)
    return name


@pytest.mark.parametrize("dtype", [*NUMERIC_TYPES, ">i4", ">f8", ">c8"])
def test_every_type_contiguous_and_chunked(dtype):
    data = noise((5, 9, 13), dtype)
    check_source(write(data), data)
    check_source(write(data, chunks=(3, 4, 5)), data)


FILTERS = {
    "gzip": {"compression": "gzip", "shuffle": True, "fletcher32": True},
    "scale-offset": {"scaleoffset": 0},
    "szip": {"compression": "szip"},
    "zstd": hdf5plugin.Zstd(),
    "blosc": hdf5plugin.Blosc(),
}


@pytest.mark.parametrize("name", FILTERS)
def test_filters(name):
    data = noise((5, 39, 59)) >> 11
    data[3:] = noise((2, 39, 59)) >> 1  # some filters are skipped where they gain nothing
    check_source(write(data, chunks=(3, 21, 37), **FILTERS[name]), data)


def test_unallocated_chunks_read_as_the_fill_value():
    data = np.full((9, 13), -5, "int16")
    data[:2, 8:] = 1
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("data", data.shape, data.dtype, chunks=(4, 4), fillvalue=-5)[:2, 8:] = 1
    check_source("in.h5", data)


def test_a_record_moves_as_opaque_bytes():
    data = noise(7, "V6")
    assert check_source(write(data.view("i2,u4")), data)["dtype"] == "bytes6"


def test_a_user_block_and_a_calibration():
    data = noise((4, 9, 13))
    with h5py.File("in.dat", "w", userblock_size=2048) as file:
        file["data"] = data
        file["data"].attrs["element_size_um"] = np.float32([2, 0.5, 0.1])
    assert calibration_of(check_source("in.dat", data))["x"] == (0.1, "micrometer")


def test_several_datasets_need_a_choice():
    data = noise((2, 9, 13))
    with h5py.File("in.h5", "w") as file:
        file["a/first"], file["second"], file["note"], file["number"] = *data, "text", 3
    assert run_json("info", "in.h5")["arrays"] == ["/a/first", "/second"]
    assert "/a/first, /second" in refusal("cat", "in.h5")
    assert "/a/first, /second" in refusal("cat", "in.h5", "--array", "third")
    check_source("in.h5", data[0], "--array", "a/first")


def test_links_and_virtual_datasets_need_their_files():
    data = noise((4, 9, 13))
    Path("scan").mkdir()
    layout = h5py.VirtualLayout(data.shape, data.dtype)
    for n in range(2):
        write(data[n::2], f"scan/part{n}.h5")
        layout[n::2] = h5py.VirtualSource(f"part{n}.h5", "data", (2, 9, 13))
    with h5py.File("scan/all.h5", "w") as file:
        file.create_virtual_dataset("joined", layout)
        file["linked"] = h5py.ExternalLink("part1.h5", "data")
    check_source("scan/all.h5", data, "--array", "joined")
    check_source("scan/all.h5", data[1::2], "--array", "linked")
    Path("scan/part1.h5").unlink()
    assert "part1.h5" in refusal("cat", "scan/all.h5", "--array", "joined")
    assert "missing" in refusal("cat", "scan/all.h5", "--array", "linked")


def test_damage_is_refused():
    content = bytearray(Path(write(noise((64, 64)), fletcher32=True, chunks=(64, 64))).read_bytes())
    Path("cut.h5").write_bytes(content[:-100])
    assert "truncated" in refusal("cat", "cut.h5")
    content[-3000] ^= 1
    Path("in.h5").write_bytes(content)
    assert "checksum" in refusal("cat", "in.h5")


def test_text_and_scales_are_no_candidates_but_count_for_whole():
    data = noise((9, 13))
    with h5py.File(write(data), "a") as file:
        file["note"], file["x"] = "text", np.arange(13)
        file["x"].make_scale()
    check_source("in.h5", data)
    said = run("verify", "--whole", "in.h5", "checked.zarr", status=1).stderr
    assert "dataset /note" in said and "dataset /x" in said


def test_absent_chunks_between_unfiltered_ones():
    data = np.full((9, 20, 30), -7, ">i2")
    data[3] = 1
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("d", data.shape, data.dtype, chunks=(2, 8, 8), fillvalue=-7)[3] = 1
    check_source("in.h5", data)
