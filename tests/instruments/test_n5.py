"""N5, as tensorstore writes and reads it, and by hand where it cannot."""

import gzip
import json
import struct
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tensorstore
import xxhash

from checks import check_readback, check_restore, check_series, check_strict
from proofs import assert_data_lost, assert_note_lost
from support import axes_of, calibration_of, check_source, noise, refusal, run, run_json

VOLUME = noise((5, 9, 13))


def spec_of(path):
    return {"driver": "n5", "kvstore": {"driver": "file", "path": str(Path(path).resolve())}}


def write_n5(path, data, compression=None, **attributes):
    stated = {
        "dimensions": data.shape[::-1],
        "blockSize": [8, 4, 2, 1, 1][: data.ndim],
        "dataType": data.dtype.name,
        "compression": compression or {"type": "raw"},
    }
    spec = spec_of(path) | {"metadata": stated | attributes}
    tensorstore.open(spec, create=True).result().write(data.T).result()
    return path


def set_attributes(folder, **attributes):
    path = Path(folder, "attributes.json")
    known = json.loads(path.read_text()) if path.exists() else {}
    path.write_text(json.dumps(known | attributes))


def block_of(data, pack=bytes, mode=0):
    extents = [*data.shape[::-1], data.size][: data.ndim + mode]
    header = struct.pack(f">2H{len(extents)}I", mode, data.ndim, *extents)
    return header + pack(data.astype(data.dtype.newbyteorder(">")).tobytes())


def cut_edge_blocks(path, data, **form):
    """As the Java library writes them."""
    for z, y, x in np.ndindex(3, 3, 2):
        part = data[2 * z : 2 * z + 2, 4 * y : 4 * y + 4, 8 * x : 8 * x + 8]
        Path(path, f"{x}/{y}/{z}").write_bytes(block_of(part, **form))


def lz4_stream(plain):
    def piece(method, stored, part):
        checksum = xxhash.xxh32_intdigest(part, 0x9747B28C) & 0xFFFFFFF if part else 0
        return b"LZ4Block" + struct.pack("<B3I", method, len(stored), len(part), checksum) + stored

    first, second = plain[:6], plain[6:]
    packed = imagecodecs.lz4_encode(second)
    return piece(0x10, first, first) + piece(0x20, packed, second) + piece(0x10, b"", b"")


def starts_of(info):
    return [axis.get("translation", 0) for axis in info["axes"]]


@pytest.mark.parametrize(
    ("compression", "dtype"),
    [
        ({"type": "raw"}, "i4"),
        ({"type": "gzip"}, "u2"),
        ({"type": "gzip", "useZlib": True}, "u1"),
        ({"type": "bzip2"}, "f8"),
        ({"type": "xz"}, "u8"),
        ({"type": "zstd", "level": 1}, "f4"),
        ({"type": "blosc", "cname": "lz4", "clevel": 5, "shuffle": 1}, "i2"),
    ],
)
def test_compressions(compression, dtype):
    data = noise((5, 9, 13), dtype)
    check_readback(write_n5("volume", data, compression), data)


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("raw", {"mode": 1}),
        ("lz4", {"pack": lz4_stream}),
        ("gzip", {"pack": lambda plain: gzip.compress(plain[:3]) + gzip.compress(plain[3:])}),
    ],
)
def test_the_blocks_of_the_java_library(name, form):
    cut_edge_blocks(write_n5("volume", VOLUME), VOLUME, **form)
    set_attributes("volume", compression={"type": name})
    check_readback("volume", VOLUME)
    check_restore("volume")


def test_what_no_block_holds_is_zero():
    cut_edge_blocks(write_n5("volume", VOLUME), VOLUME)
    Path("volume/0/1/1").unlink()
    set_attributes("volume", dimensions=[20, 11, 6])
    expected = np.pad(VOLUME, [(0, 1), (0, 2), (0, 7)])
    expected[2:4, 4:8, :8] = 0
    assert np.array_equal(tensorstore.open(spec_of("volume")).result().read().result().T, expected)
    check_readback("volume", expected)


NANOMETERS = {"z": (40, "nanometer"), "y": (5, "nanometer"), "x": (4, "nanometer")}


@pytest.mark.parametrize(
    ("attributes", "starts"),
    [
        ({"resolution": [4, 5, 40], "units": ["nm"] * 3, "offset": [1, 2, 3]}, [3, 2, 1]),
        ({"pixelResolution": {"dimensions": [4, 5, 40], "unit": "nm"}}, [0, 0, 0]),
        (
            {
                "transform": {
                    "axes": list("zyx"),
                    "scale": [40, 5, 4],
                    "translate": [3, 2, 1],
                    "units": ["nm"] * 3,
                }
            },
            [3, 2, 1],
        ),
        (
            {"pixelWidth": 4, "pixelHeight": 5, "pixelDepth": 40, "numSlices": 5, "unit": "nm"},
            [0, 0, 0],
        ),
    ],
)
def test_calibration(attributes, starts):
    set_attributes(write_n5("volume", VOLUME), **attributes)
    info = run_json("info", "volume")
    assert (calibration_of(info), starts_of(info)) == (NANOMETERS, starts)
    check_strict("volume")


def test_named_axes_and_channels():
    write_n5("stains", VOLUME[:2], axes=list("xyc"), coordinateArrays={"c": ["DAPI", "GFP"]})
    info = run_json("info", "stains")
    assert (axes_of(info), info["channels"]) == ("cyx", ["DAPI", "GFP"])


def write_pyramids():
    for c in range(2):
        for level, step in enumerate((1, 2)):
            write_n5(f"in.n5/c{c}/s{level}", (VOLUME + c)[:, ::step, ::step])
        size = {"dimensions": [4, 5, 40], "unit": "nm"}
        set_attributes(f"in.n5/c{c}", scales=[[1, 1, 1], [2, 2, 1]], pixelResolution=size)
    set_attributes("in.n5", n5="4.0.0", sample="liver")


def test_pyramids():
    write_pyramids()
    assert "c0, c1" in refusal("cat", "in.n5")
    info = check_source("in.n5", (VOLUME + 1)[:, ::2, ::2], "--array", "c1", "--level", 1)
    assert info["levels"] == [[5, 9, 13], [5, 5, 7]]
    assert (calibration_of(info)["x"], starts_of(info)) == ((8, "nanometer"), [0, 2.5, 2])
    assert run_json("info", "in.n5", "--array", "c1/s1")["axes"] == info["axes"]
    assert axes_of(check_source("in.n5/c{c}", np.stack([VOLUME, VOLUME + 1]))) == "czyx"


def test_proofs_and_the_way_back():
    write_pyramids()
    check_strict("in.n5", "--array", "all")
    assert_data_lost("in.n5", "array c1", "--array", "c0/s0")
    Path("in.n5/empty").mkdir()
    set_attributes("in.n5/empty", remark="redo")
    assert_note_lost("in.n5", "attribute remark", "--array", "all")
    Path("in.n5/c0/s0/0/0/9").write_bytes(b"left from a larger array")
    assert_data_lost("in.n5", "c0/s0/0/0/9", "--array", "all")
    check_restore("in.n5", "--array", "all")


def test_a_series():
    check_series(write_n5, [VOLUME, VOLUME + 1], ".n5")


@pytest.mark.parametrize(
    ("block", "fault"),
    [
        (block_of(VOLUME[:2, :4, :8], lz4_stream)[:9], "inside its header"),
        (block_of(VOLUME[:2, :4, :8], lz4_stream)[:-30], "corrupt"),
        (
            block_of(VOLUME[:2, :4, :8], lambda b: lz4_stream(b).replace(b[:6], bytes(6))),
            "checksum",
        ),
        (block_of(VOLUME[:3, :4, :8], lz4_stream), "does not fit"),
        (block_of(VOLUME[0, :4, :8], lz4_stream), "2 axes"),
    ],
    ids=range(5),
)
def test_damage(block, fault):
    set_attributes(write_n5("volume", VOLUME[:2, :4, :8]), compression={"type": "lz4"})
    Path("volume/0/0/0").write_bytes(block)
    said = refusal("cat", "volume")
    assert "volume/0/0/0" in said and fault in said


@pytest.mark.parametrize(
    ("attributes", "name"),
    [({"compression": {"type": "jpeg"}}, "'jpeg'"), ({"isLabelMultiset": True}, "multisets")],
)
def test_variants_are_refused_by_name(attributes, name):
    set_attributes(write_n5("volume", VOLUME), **attributes)
    assert name in refusal("cat", "volume")


def test_other_attributes_leave_a_folder_a_series():
    Path("run").mkdir()
    set_attributes("run", operator="Ann")
    for z, plane in enumerate(VOLUME):
        np.save(f"run/{z}.npy", plane)
    assert run("cat", "run").stdout == VOLUME.tobytes()
