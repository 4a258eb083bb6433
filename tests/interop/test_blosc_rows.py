"""Large Blosc chunks, which are decoded a few rows at a time."""

from pathlib import Path

import numcodecs
import numpy as np
import pytest
import zarr
from zarr.codecs import BloscCodec, TransposeCodec

from support import assert_same, check_source, noise, peak_memory, read_zarr, refusal, run

PLANE = (1, 1031, 1153)
FIRST, SECOND = Path("in.zarr/c/0/0/0"), Path("in.zarr/c/1/0/0")


def blosc(cname="zstd", **settings):
    return BloscCodec(cname=cname, **{"clevel": 1, "shuffle": "shuffle"} | settings)


def planes(count=2, shape=PLANE, **settings):
    data = noise((count, *shape[1:])) >> 9
    zarr.create_array("in.zarr", data=data, **{"chunks": shape, "compressors": blosc()} | settings)
    return data


def block_starts(frame):
    size, block = np.frombuffer(frame, "<u4", 2, 4)
    return np.frombuffer(frame, "<u4", -(-int(size) // int(block)), 16)


def check_rows(data):
    check_source("in.zarr", data)
    selection = ["--select", "y=500:1030:3,x=7:1100", "--axes", "zyx"]
    assert run("cat", "in.zarr", *selection).stdout == data[:, 500:1030:3, 7:1100].tobytes()


FORMS = {
    "zstd": {},
    "split lz4": {"compressors": blosc("lz4")},
    "bitshuffle": {"compressors": blosc(shuffle="bitshuffle")},
    "stored raw": {"compressors": blosc(clevel=0, blocksize=32768)},
    "blocks shorter than a row": {"compressors": blosc(blocksize=1000)},
    "several planes": {"chunks": (2, 600, 1200)},
    "narrower than the array": {"chunks": (2, 1031, 600)},
    "sharded": {"shards": (2, *PLANE[1:])},
    "transposed": {"filters": [TransposeCodec(order=(0, 2, 1))]},
    "version 2": {"zarr_format": 2, "order": "F", "compressors": numcodecs.Blosc("zstd", 1)},
}


@pytest.mark.parametrize("form", FORMS)
def test_forms(form):
    check_rows(planes(3, **FORMS[form]))


@pytest.mark.parametrize("absent", [0, 1])
def test_an_absent_plane_is_fill(absent):
    data = planes(3, fill_value=5)
    data[absent] = 5
    Path(f"in.zarr/c/{absent}/0/0").unlink()
    check_rows(data)


@pytest.mark.parametrize(
    ("cname", "level", "typesize"), [("lz4", 9, 2), ("zstd", 0, 2), ("zstd", 1, 3)]
)
def test_a_later_chunk_is_unlike_the_first(cname, level, typesize):
    data = planes()
    SECOND.write_bytes(numcodecs.Blosc(cname, level, typesize=typesize).encode(data[1].tobytes()))
    check_rows(data)


@pytest.mark.parametrize("gap", [b"", b"\xff"])
def test_blocks_in_any_order(gap):
    data = planes()
    frame = SECOND.read_bytes()
    starts = block_starts(frame).tolist()
    ends = dict(zip(sorted(starts), [*sorted(starts)[1:], len(frame)], strict=True))
    moved = bytearray(frame[: min(starts)])
    for n in np.random.default_rng(1).permutation(len(starts)):
        block_starts(moved)[n] = len(moved)
        moved += frame[starts[n] : ends[starts[n]]] + gap
    moved[12:16] = len(moved).to_bytes(4, "little")
    SECOND.write_bytes(moved)
    assert_same(zarr.open_array("in.zarr")[...], data)
    check_rows(data)


@pytest.mark.parametrize("chunk", [FIRST, SECOND])
@pytest.mark.parametrize("damage", ["cut", "empty", "block size", "start", "block"])
def test_damage_names_the_chunk(chunk, damage):
    planes()
    frame = bytearray(chunk.read_bytes())
    start = int(block_starts(frame)[40])
    part = {
        "cut": slice(-1, None),
        "empty": slice(None),
        "block size": slice(8, 12),
        "start": slice(176, 180),
        "block": slice(start + 4, start + 8),
    }[damage]
    frame[part] = b"" if damage in ("cut", "empty") else bytes(4)
    chunk.write_bytes(frame)
    assert f"{chunk}: its Blosc data is corrupt" in refusal("convert", "in.zarr", "out.zarr")
    assert not Path("out.zarr").exists()


def test_a_wrong_start_does_not_cut_another_block_short():
    data = planes(compressors=blosc("lz4", shuffle="noshuffle", clevel=5))
    data[1, :200] = noise((200, PLANE[2]))  # these blocks are stored as they are
    zarr.open_array("in.zarr")[1] = data[1]
    frame = bytearray(SECOND.read_bytes())
    block_starts(frame)[-1] = block_starts(frame)[0] + 100
    SECOND.write_bytes(frame)
    assert "corrupt" in refusal("cat", "in.zarr", "--axes", "zyx", "--select", "z=1,y=:2")


def test_planes_become_cubes_without_being_held():
    data = planes(64)
    peak = peak_memory("convert", "in.zarr", "out.zarr", "--chunk", "64,64,64", "--threads", "2")
    assert peak < data.nbytes / 2
    assert_same(read_zarr("out.zarr"), data)
