"""From the names of a screen's files to a plate."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from plates.screens import PATTERN, assert_plate, edit_ome, placed, plate_of, write_screen

from support import assert_same, noise, read_zarr, refusal, run, run_json

OUT = "out.ome.zarr"


def convert(pattern=PATTERN, *options):
    return run("convert", pattern, OUT, "--no-sync", "--verify", *options)


@pytest.mark.parametrize(
    ("name", "first"),
    [
        (PATTERN, 1),
        ("screen/{well}/field{field}/c{c}.tif", 0),
        ("screen/{well}/{well}f{field:02}.{c}.tif", 1),
    ],
)
def test_wells_may_be_absent_and_unequal(name, first):
    fields = write_screen({"A1": 2, "a02": 1, "C10": 11, "AA12": 1}, name, first=first)
    convert(name)
    assert_plate(OUT, placed(fields))
    plate = plate_of(OUT)
    assert [well["path"] for well in plate["wells"]] == ["A/1", "A/2", "C/10", "AA/12"]
    assert (len(plate["rows"]), len(plate["columns"]), plate["field_count"]) == (27, 12, 11)
    run("verify", "--strict", name, OUT)


def test_a_field_keeps_its_place_when_an_earlier_one_is_absent():
    fields = write_screen({"A01": 3, "B01": 3})
    for path in Path("screen").glob("x_B01_s2*"):
        path.unlink()
    del fields["B01", 1]
    convert()
    assert_plate(OUT, placed(fields))


def test_fields_have_their_own_shapes_and_tags():
    fields = write_screen({"A01": 1}) | write_screen({"B02": 2}, shape=(2, 9, 30), software="b")
    convert()
    assert_plate(OUT, placed(fields))
    run("verify", "--strict", PATTERN, OUT)
    tifffile.imwrite("screen/x_B02_s2_w2.tif", fields["B02", 1][1], software="another")
    run("verify", "--strict", PATTERN, OUT, status=1)


def test_numbered_rows_stay_axes_where_they_can():
    data, pattern = noise((2, 2, 2, 3, 5, 6)), "r{row}c{column}f{field}p{z}-ch1.tiff"
    for r, c, f, z in np.ndindex(data.shape[:4]):
        tifffile.imwrite(f"r{r + 2:02}c{c + 3:02}f{f + 1:02}p{z + 1:02}-ch1.tiff", data[r, c, f, z])
    run("convert", pattern, "array.zarr", "--no-sync")
    assert_same(read_zarr("array.zarr"), data)
    expected = {f"{'BC'[r]}/{c + 3}/{f}": data[r, c, f] for r, c, f in np.ndindex(2, 2, 2)}
    for source in ([pattern, "--plate"], [pattern], ["{well}f{field}p{z}-ch1.tiff"]):
        convert(*source, "--overwrite")
        assert_plate(OUT, expected)
        run("verify", "--whole", *source, OUT)


def test_numbers_that_name_no_row():
    fields = write_screen({"0c0": 1, "1c2": 1}, "r{well}.tif", shape=(1, 5, 6))
    convert("r{row}c{column}.tif", "--plate")
    assert_plate(OUT, {"0/0/0": fields["0c0", 0], "1/2/0": fields["1c2", 0]})
    fields = write_screen({"1": 1, "2": 1}, "w{well}.tif", shape=(1, 5, 6))
    convert("w{well}.tif", "--overwrite")
    assert run_json("info", OUT)["shape"] == [2, 5, 6]
    assert "row A" in convert("w{well}.tif", "--overwrite", "--plate").stderr
    assert_plate(OUT, {"A/1/0": fields["1", 0], "A/2/0": fields["2", 0]})


def test_metaxpress_has_thumbnails_and_a_guid_after_the_channel():
    guid = "{c}7ADF08BD-3BFB-44F3-8214-24B191F3D15C.tif"
    fields = write_screen({"B03": 2}, "screen/x_{well}_s{field}_w" + guid)
    write_screen(
        {"B03": 2}, "screen/x_{well}_s{field}_w" + guid.replace("}", "}_Thumb"), shape=(2, 3, 4)
    )
    Path("screen/x.HTD").write_text("settings")
    pattern = "screen/x_{well}_s{field}_w{c}*.tif"
    notes = convert(pattern).stderr
    assert "not part of the series" in notes and "count in ones" not in notes
    assert_plate(OUT, placed(fields))
    assert "_Thumb" in run("verify", "--whole", pattern, OUT, status=1).stderr
    convert(pattern, "--overwrite", "--keep", "rest")
    run("verify", "--strict", pattern, OUT)


def test_a_date_is_not_taken_for_a_well():
    fields = write_screen({"A01": 1, "B02": 1}, "x_20240309_{well}_{c}.tif")
    convert("*_{well}_*{c}.tif")
    assert_plate(OUT, placed(fields))


def test_lettered_rows_and_named_channels():
    data = noise((2, 5, 6))
    for plane, dye in zip(data, ["Cy5", "DAPI"], strict=True):
        tifffile.imwrite(f"B - 4(fld 1 wv {dye}).tif", plane)
    convert("{row} - {column}(fld {field} wv {c}).tif")
    assert_plate(OUT, {"B/4/0": data})
    assert run_json("info", OUT)["channels"] == ["Cy5", "DAPI"]


def test_the_images_of_a_wells_file_are_its_fields():
    data = noise((3, 5, 6))
    for well, images in (("A01", data[:1]), ("B02", data[1:])):
        with tifffile.TiffWriter(f"{well}.ome.tif") as file:
            for image in images:
                file.write(image)
    convert("{well}.ome.tif")
    assert_plate(OUT, {"A/1/0": data[0], "B/2/0": data[1], "B/2/1": data[2]})
    run("verify", "--strict", "{well}.ome.tif", OUT)


@pytest.mark.parametrize(("channel", "where"), [(1, "before"), (2, "between"), (3, "after")])
def test_a_missing_channel_is_named(channel, where):
    write_screen({"A01": 1, "B02": 2}, shape=(3, 5, 6))
    os.remove(f"screen/x_B02_s2_w{channel}.tif")
    assert f"a file is missing {where} screen/x_B02_s2_w" in refusal("convert", PATTERN, OUT)
    assert not list(Path().glob("out*"))
    if where == "after":
        convert(PATTERN, "--lenient")
        run("verify", "--whole", "--lenient", PATTERN, OUT, status=1)


@pytest.mark.parametrize("other", ["B2", "b02"])
def test_two_spellings_of_a_well_are_refused(other):
    write_screen({"B02": 1, other: 1})
    assert "two spellings of the well B/2" in refusal("convert", PATTERN, OUT)


def test_what_cannot_be_a_plate_is_refused():
    fields = write_screen({"A01": 2})
    assert "write .ome.zarr or .ozx" in refusal("convert", PATTERN, "out.h5")
    assert "--split, --live" in refusal("convert", PATTERN, "{c}.ome.zarr", "--split", "c")
    assert "--split, --live" in refusal("convert", PATTERN, OUT, "--live")
    assert "names no wells" in refusal("convert", "screen/x_A01_s1_w1.tif", OUT, "--plate")
    run("convert", PATTERN, "one.ome.zarr", "--array", "A/1/0", "--no-sync")
    assert "a plate does not go" in refusal("convert", PATTERN, "one.ome.zarr", "--append")
    assert run("cat", PATTERN, "--array", "A/1/1").stdout == fields["A01", 1].tobytes()
    assert "--plate" in convert(PATTERN, "--array", "all").stderr
    assert_same(read_zarr(f"{OUT}/1/0"), fields["A01", 1])
    assert "it is no plate" in run("verify", PATTERN, OUT, status=1).stderr
    write_screen({"B02": 1}, "screen/A01/{well}.tif", shape=(1, 5, 6))
    assert "two different wells" in refusal("convert", "screen/{well}/{well}.tif", "b.ome.zarr")


def swap(first, second):
    os.rename(f"{OUT}/{first}", "aside")
    os.rename(f"{OUT}/{second}", f"{OUT}/{first}")
    os.rename("aside", f"{OUT}/{second}")


CHANGES = {
    "wells": lambda: swap("A/1", "B/2"),
    "fields": lambda: swap("A/1/0", "A/1/1"),
    "order": lambda: edit_ome(f"{OUT}/A/1", lambda ome: ome["well"]["images"].reverse()),
    "more rows": lambda: edit_ome(OUT, lambda ome: ome["plate"]["rows"].append({"name": "C"})),
    "index": lambda: edit_ome(OUT, lambda ome: ome["plate"]["wells"][0].update(rowIndex=1)),
    "rows": lambda: edit_ome(OUT, lambda ome: ome["plate"]["rows"].reverse()),
    "unlisted well": lambda: edit_ome(OUT, lambda ome: ome["plate"]["wells"].pop()),
    "unlisted field": lambda: edit_ome(f"{OUT}/B/2", lambda ome: ome["well"]["images"].pop()),
    "no map": lambda: edit_ome(OUT, lambda ome: ome.pop("plate")),
    "lost well": lambda: shutil.rmtree(f"{OUT}/B/2"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_verify_finds_a_changed_plate(change):
    write_screen({"A01": 2, "B02": 2})
    convert()
    CHANGES[change]()
    run("verify", PATTERN, OUT, status=1)
    assert "not what this source" in refusal("convert", PATTERN, OUT, "--resume")
    needs_source = change in ("wells", "fields", "order", "more rows")
    run("verify", OUT, status=0 if needs_source else 1)
