"""NRRD. pynrrd writes and reads what it can; the rest is spelled out here."""

import bz2
import gzip
from pathlib import Path

import nrrd
import numpy as np
import pytest

from checks import (
    check_early_stop,
    check_readback,
    check_restore,
    check_series,
    check_strict,
    check_truncation,
)
from support import (
    assert_same,
    axes_of,
    calibration_of,
    check_source,
    metadata,
    noise,
    refusal,
    run,
    run_json,
)

DATA = noise((4, 5, 6), "int16")
VALUES = DATA.tobytes()
HEAD = "NRRD0005\ntype: short\ndimension: 3\nsizes: 6 5 4\nendian: little\n"


def by_pynrrd(name, data, **header):
    nrrd.write(name, data, header, index_order="C")
    return name


def spelled(lines, data=b"", name="a.nrrd"):
    Path(name).write_bytes(f"{HEAD}{lines}\n\n".encode() + data)
    return name


@pytest.mark.parametrize("encoding", ["raw", "ascii", "gzip", "bzip2"])
def test_each_encoding_reads_and_comes_back(encoding):
    data = noise((4, 9, 11), "int32")
    source = by_pynrrd("a.nrrd", data, encoding=encoding, note="kept")
    check_readback(source, data)
    check_strict(source)
    check_restore(source)
    check_truncation(source, cuts=3)
    record = metadata("checked.zarr")["attributes"]["dicer"]["source"]
    assert "note:=kept" in record["nrrd_header"]


@pytest.mark.parametrize("dtype", ["i1", "u1", ">u2", "u4", ">i8", "u8", "f4", ">f8"])
def test_types(dtype):
    data = noise((3, 4), dtype)
    if data.dtype.kind != "f" and data.itemsize == 8:
        data //= 4096  # pynrrd prints them as floats
    for encoding in ("raw", "text"):
        printed = run("cat", by_pynrrd("a.nrrd", data, encoding=encoding)).stdout
        assert printed == data.astype(data.dtype.newbyteorder("<")).tobytes()


@pytest.mark.parametrize(
    ("lines", "data"),
    [
        ("encoding: hex", VALUES.hex("\n", 8).upper().encode()),
        ("encoding: gz", gzip.compress(VALUES[:99]) + gzip.compress(VALUES[99:])),
        ("encoding: bz2", bz2.compress(VALUES[:99]) + bz2.compress(VALUES[99:])),
        ("encoding: txt", ",\r\n".join(f"{value}.0" for value in DATA.flat).encode()),
        ("Encoding:RAW \n# sizes: 1\ntype:=float\ncontent: a:=b", VALUES),
    ],
    ids=["hex", "gzip", "bzip2", "text", "spellings"],
)
def test_other_ways_to_write_the_values(lines, data):
    assert run("cat", spelled(lines, data)).stdout == VALUES


def test_a_header_as_windows_saves_it():
    text = f"\ufeff{HEAD}encoding: raw\n\n".replace("\n", "\r\n")
    Path("a.nrrd").write_bytes(text.encode() + VALUES)
    check_source("a.nrrd", DATA)
    check_strict("a.nrrd")


@pytest.mark.parametrize(
    ("lines", "data"),
    [
        ("encoding: raw\nline skip: 2\nbyte skip: 3", b"a\nb\ncde" + VALUES),
        ("encoding: raw\nbyteskip: -1", b"abc" + VALUES),
        ("encoding: gzip\nlineskip: 1\nbyte skip: 3", b"a\n" + gzip.compress(b"abc" + VALUES)),
        ("encoding: gzip\nbyte skip: -1", gzip.compress(b"abc" + VALUES)),
    ],
    ids=["raw", "raw end", "gzip", "gzip end"],
)
def test_what_is_skipped_fails_a_proof_and_is_kept(lines, data):
    check_source(spelled(lines, data), DATA)
    run("verify", "--whole", "a.nrrd", "checked.zarr", status=1)
    check_restore("a.nrrd", keep="rest")


@pytest.mark.parametrize(
    ("encoding", "field", "names"),
    [
        ("raw", "s%02d.raw 7 1 -2", ["s07.raw", "s05.raw", "s03.raw", "s01.raw"]),
        ("raw", "LIST 3\nb c.raw\na.raw", ["b c.raw", "a.raw"]),
        ("gzip", "LIST\nb.gz\na.gz", ["b.gz", "a.gz"]),
    ],
)
def test_several_data_files(encoding, field, names):
    source = spelled(f"encoding: {encoding}\ndata file: {field}", name="h.nhdr")
    for name, part in zip(names, np.split(DATA, len(names)), strict=True):
        Path(name).write_bytes(
            part.tobytes() if encoding == "raw" else gzip.compress(part.tobytes())
        )
    assert run("cat", source).stdout == VALUES
    check_strict(source)
    check_restore(source, beside=names)
    Path(names[-1]).unlink()
    found = 4 - 4 // len(names)
    check_early_stop(source, found, 4, DATA[:found])
    Path(names[0]).unlink()
    assert f"{names[0]} is missing" in refusal("cat", source, "--lenient")


def test_a_series_of_headers_with_their_data():
    check_series(lambda name, data: by_pynrrd(name, data, encoding="raw"), list(DATA), ".nhdr")
    run("verify", "--whole", "series", "checked.zarr")
    assert run("cat", "series/part_1.raw").stdout == DATA[1].tobytes()


def test_a_short_file_has_its_whole_planes():
    check_early_stop(spelled("encoding: raw", VALUES[:-70]), 2, 4, DATA[:2])
    run("verify", "--whole", "a.nrrd", "checked.zarr", "--lenient", status=1)


def test_steps_are_the_lengths_of_the_directions():
    data = noise((4, 5, 6, 3), "uint8")
    header = {
        "space": "right-anterior-superior",
        "kinds": ["RGB-color", "space", "space", "space"],
        "space directions": [[np.nan] * 3, [0.3, 0.4, 0], [0.8, -0.6, 0], [0, 0, -2]],
        "space origin": [3, 4, 7],
        "space units": ["microns"] * 3,
    }
    source = by_pynrrd("a.nrrd", data, **header)
    assert_same(nrrd.read(source, index_order="C")[0], data)
    info = check_source(source, data)
    assert axes_of(info) == "zyxc"
    assert calibration_of(info) == {
        name: (pytest.approx(step), "micrometer")
        for name, step in {"z": 2, "y": 1, "x": 0.5}.items()
    }
    assert [axis.get("translation", 0) for axis in info["axes"]] == pytest.approx([-7, 0, 5, 0])
    run("convert", source, "bare.npy")
    assert "orientation" in run("verify", "--whole", source, "bare.npy", status=1).stderr


def test_spacings_and_bounds():
    lines = (
        'encoding: raw\nkinds: space space time\nunits: "mm" "pixel" "s"\nspacings: nan 2 0.5\n'
        "axis mins: 0 nan nan\naxis maxs: 3 nan nan"
    )
    info = run_json("info", spelled(lines, VALUES))
    assert calibration_of(info) == {"t": (0.5, "second"), "y": (2, None), "x": (0.5, "millimeter")}
    assert info["axes"][2]["translation"] == 0.25


@pytest.mark.parametrize(
    ("lines", "data", "cause"),
    [
        ("encoding: zrl", VALUES, "zrl"),
        ("encoding: raw\nbyte skp: 2", VALUES, "byte skp"),
        ("encoding: raw\nbyte skip: -2", VALUES, "byteskip"),
        ("encoding: raw\nsizes: 1 2 3", VALUES, "two values"),
        ("encoding: raw\nspacings: 1 2", VALUES, "2 items for 3 axes"),
        ("encoding: raw\ndata file: %s%n 1 4 1", b"", "one %d"),
        ("encoding: raw\ndata file: %d 1 2000000000 1", b"", "limit"),
        ("encoding: raw\ndata file: %d 1 3 1", b"", "do not divide"),
        ("encoding: text", b"1 2 70000", "70000"),
        ("encoding: gzip", gzip.compress(VALUES * 2), "more values"),
    ],
    ids=range(10),
)
def test_refusals_name_their_cause(lines, data, cause):
    assert cause in refusal("cat", spelled(lines, data))
