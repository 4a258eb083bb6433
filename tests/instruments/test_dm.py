from pathlib import Path

import numpy as np
import pytest
from rsciio.digitalmicrograph import file_reader

from checks import check_readback, check_restore, check_series, check_strict, check_truncation
from dm_writer import COLOUR, DATA_TYPES, image, write_dm
from proofs import assert_data_lost, assert_note_lost
from support import (
    assert_same,
    axes_of,
    calibration_of,
    metadata,
    noise,
    refusal,
    run,
    run_json,
)

LATERAL = [(0.25, "nm", -8), (2, "A")]


@pytest.mark.parametrize(("version", "order"), [(3, "<"), (3, ">"), (4, "<"), (4, ">")])
def test_an_image_reads_as_in_rosettasciio(version, order):
    data = noise((9, 14))
    source = write_dm("a.dm", [image(data, LATERAL, name="Gold µ")], version=version, order=order)
    info = check_readback(source, data)
    assert (info["format"], axes_of(info)) == (f"dm{version}", "yx")
    assert calibration_of(info) == {"y": (2, "angstrom"), "x": (0.25, "nanometer")}
    assert [axis.get("translation", 0) for axis in info["axes"]] == [0, 2]
    if order == "<":  # it reads all pixels so
        (reference,) = file_reader(source)
        assert_same(reference["data"], data)
        assert [(a["scale"], a["offset"]) for a in reference["axes"]] == [(2, 0), (0.25, 2)]


def test_every_type_and_several_images():
    arrays = [noise((2, 3, 5), code) for code in DATA_TYPES]
    source = write_dm("a.dm4", [image(array) for array in arrays], thumbnail_at=2)
    assert f"holds {len(arrays)} arrays" in refusal("cat", source)
    entries = run_json("info", source)["entries"]
    assert [entry["dtype"] for entry in entries] == [array.dtype.name for array in arrays]
    for number, array in enumerate(arrays):
        assert run("cat", source, "--array", number).stdout == array.tobytes()
    assert_data_lost(source, "array 1", "--array", "0")


@pytest.mark.parametrize("order", "<>")
def test_colour_is_red_first(order):
    rgba = noise((6, 7, 4), "u1")
    packed = np.ascontiguousarray(rgba[..., [2, 1, 0, 3]]).view("<i4")[..., 0]
    source = write_dm("a.dm3", [image(packed, data_type=COLOUR)], version=3, order=order)
    assert axes_of(check_readback(source, rgba)) == "yxc"
    if order == "<":
        assert_same(file_reader(source)[0]["data"]["R"], rgba[..., 0])


@pytest.mark.parametrize(
    ("shape", "steps", "kind", "names"),
    [
        ((1, 9), [(0.1, "eV"), (1,)], "Spectrum", "energy"),
        ((4, 9), [(0.5, "nm"), (2, "µm")], "Spectrum image", "x wavelength"),
        ((9, 3, 4), [*LATERAL, (0.5, "nm")], "Spectrum image", "wavelength y x"),
        ((9, 3, 4), [*LATERAL, (0.5, "nm")], "", "z y x"),
        ((9, 3, 4), [*LATERAL, (0.5, "s")], "", "t y x"),
        ((9, 3, 4), LATERAL, "", "z y x"),
        ((2, 5, 3, 4), [(0.1, "1/nm")] * 2 + LATERAL, "", "scan_y scan_x y x"),
    ],
)
def test_axes_are_named_by_their_units_and_the_format(shape, steps, kind, names):
    tags = {"Meta Data": {"Format": kind}}
    info = run_json("info", write_dm("a.dm4", [image(noise(shape), steps, tags=tags)]))
    assert [axis["name"] for axis in info["axes"]] == names.split()
    assert info["axes"][-1]["scale"] == steps[0][0]


def test_the_tags_are_kept_and_the_file_comes_back():
    tags = {
        "Cs (µm)": np.float64("nan"),
        "Corner": (np.float32(1.5), np.int16(-2)),
        "Counts": np.arange(3, dtype="u2"),
        "Table": np.arange(100, dtype="i4"),
        "Operator": '<b>"Zoë"</b>',
    }
    source = write_dm("a.dm4", [image(noise((3, 40, 50)), LATERAL, brightness=(2, 5), tags=tags)])
    check_strict(source)
    kept = metadata("strict.ome.zarr")["attributes"]["dicer"]["source"]
    assert kept["meaning"]["intensity"]["Brightness"] == {"Origin": 5, "Scale": 2, "Units": ""}
    assert kept["dm_tags"]["ImageList"][1]["ImageTags"] == {
        "Cs (µm)": "nan",
        "Corner": [1.5, -2],
        "Counts": [0, 1, 2],
        "Table": {"type": [20, 3, 100], "hex": tags["Table"].tobytes().hex()},
        "Operator": tags["Operator"],
    }
    assert check_restore(source) < 4000


def test_what_the_output_lacks_fails_a_proof():
    source = write_dm("a.dm4", [image(noise((4, 5)))])
    assert_note_lost(source, "the tags of", to="out.npy")
    Path(source).write_bytes(Path(source).read_bytes() + b"more")
    assert_data_lost(source, "4 bytes at offset")
    write_dm(source, [image(noise((4, 5)), tags={"Gain": np.ones(1 << 21, "f4")})])
    assert_data_lost(source, "cannot account for")


def test_a_series():
    arrays = [noise((4, 5), seed=n) for n in range(3)]
    check_series(lambda name, data: write_dm(name, [image(data)], version=3), arrays, ".dm3")


def test_refusals():
    write_dm("a.dm4", [image(noise((4, 6), "f4"), data_type=27)])
    assert "packed Fourier transform" in refusal("cat", "a.dm4")
    write_dm("a.dm4", [image(noise((4, 6), "u1"), data_type=DATA_TYPES["u2"])])
    assert "24 bytes of pixels, where its dimensions need 48" in refusal("cat", "a.dm4")
    nested = {}
    for _ in range(70):
        nested = {"In": nested}
    write_dm("a.dm4", [image(noise((4, 6)), tags=nested)])
    assert "limit of 64 levels" in refusal("cat", "a.dm4")
    check_truncation(write_dm("a.dm4", [image(noise((30, 40)))]))
