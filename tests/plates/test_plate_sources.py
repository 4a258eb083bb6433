"""--plate from the files that say their own wells."""

from pathlib import Path

import numpy as np
import pytest
import zarr
from instruments.czi_writer import document, planes_of, write_czi
from instruments.lif_writer import Folder, Image, write_lif
from instruments.nd2_writer import position_loop, write_nd2
from instruments.tiff_writer import write_ndtiff
from ome_zarr.format import FormatV04, FormatV05
from ome_zarr.writer import write_image, write_labels, write_plate_metadata, write_well_metadata
from plates.screens import assert_plate, edit_ome, ome_of, plate_of, write_ome_screen

from support import assert_same, files_in, noise, refusal, run, run_json

OUT = "out.ome.zarr"
IMAGES = [noise((2, 8, 10), seed=n) for n in range(4)]


def check_plate(source, expected, *options):
    done = run("convert", source, OUT, "--plate", "--no-sync", "--verify", "--overwrite", *options)
    assert_plate(OUT, expected)
    run("verify", "--plate", source, OUT)
    return done.stderr


@pytest.mark.parametrize(("before", "after"), [(FormatV04(), "0.5"), (FormatV05(), "0.4")])
def test_an_ome_zarr_plate_keeps_its_names_acquisitions_and_labels(before, after):
    root = zarr.open_group("in.zarr", mode="w", zarr_format=before.zarr_format)
    runs = [{"id": 1, "name": "day 1", "starttime": 17}, {"id": 4, "maximumfieldcount": 1}]
    wells = {"H/03": [("000", 1), ("fov1", 4)], "A/01": [("000", 4)]}
    rows, columns = ["A", "H", "C"], ["01", "02", "03"]
    write_plate_metadata(root, rows, columns, [*wells], before, runs, name="drugs <µ>")
    expected = {}
    for well, fields in wells.items():
        group = root.require_group(well)
        write_well_metadata(group, [{"path": p, "acquisition": a} for p, a in fields], before)
        for path, _ in fields:
            expected[f"{well}/{path}"] = data = IMAGES[len(expected)]
            write_image(data, group.require_group(path), fmt=before, axes="cyx", scale_factors=[])
    cells = noise((8, 10), "uint8")
    write_labels(cells, root["H/03/fov1"], "cells", fmt=before, axes="yx", scale_factors=[])
    assert "or --plate" in refusal("convert", "in.zarr", OUT)
    check_plate("in.zarr", expected, "--ngff", after)
    for key in ("name", "rows", "columns", "wells", "acquisitions"):
        assert plate_of(OUT)[key] == plate_of("in.zarr")[key]
    output = zarr.open_group(OUT, mode="r")
    assert ome_of(output["H/03"])["well"]["images"] == ome_of(root["H/03"])["well"]["images"]
    assert ome_of(output["H/03/fov1/labels"])["labels"] == ["cells"]
    assert_same(output["H/03/fov1/labels/cells/0"][...], cells)
    run("verify", "--strict", "--plate", "in.zarr", OUT)
    run("convert", OUT, "again.ozx", "--plate", "--no-sync")
    run("verify", "--strict", "--plate", OUT, "again.ozx")
    assert "--plate" in run("convert", OUT, "list.ome.zarr", "--array", "all", "--no-sync").stderr
    lost = run("verify", "--strict", "--array", "all", OUT, "list.ome.zarr", status=1).stderr
    assert "the attribute" in lost


SCREEN = """<Plate ID="Plate:0" Name="kinases" Rows="8" Columns="12">
<Well ID="Well:0" Row="1" Column="2">
 <WellSample ID="S:1" Index="1"><ImageRef ID="Image:0"/></WellSample>
 <WellSample ID="S:0" Index="0"><ImageRef ID="Image:2"/></WellSample></Well>
<Well ID="Well:1" Row="7" Column="0">
 <WellSample ID="S:2" Index="2"><ImageRef ID="Image:1"/></WellSample></Well>
<Well ID="Well:2" Row="0" Column="0"><WellSample ID="S:3" Index="3"/></Well>
<PlateAcquisition ID="A:0" Name="first" StartTime="2020-01-01T01:00:00.5+01:00">
 <WellSampleRef ID="S:0"/><WellSampleRef ID="S:2"/></PlateAcquisition>
<PlateAcquisition ID="A:1"><WellSampleRef ID="S:1"/></PlateAcquisition></Plate>"""
ON_SCREEN = {"B/3/0": IMAGES[2], "B/3/1": IMAGES[0], "H/1/0": IMAGES[1]}


def test_an_ome_tiff_screen_over_several_files():
    first = write_ome_screen(SCREEN, IMAGES, ["a", "b", "c", "overview"])
    for source in (first, "set/c.ome.tif", "set"):
        assert "in no well of the plate, such as 'overview'" in check_plate(source, ON_SCREEN)
    plate = plate_of(OUT)
    assert (plate["name"], len(plate["rows"]), len(plate["columns"])) == ("kinases", 8, 12)
    assert plate["acquisitions"] == [
        {"id": 0, "name": "first", "maximumfieldcount": 1, "starttime": 1577836800},
        {"id": 1, "name": "A:1", "maximumfieldcount": 1},
    ]
    assert "array 3" in run("verify", "--whole", "--plate", first, OUT, status=1).stderr
    check_plate(first, ON_SCREEN, "--keep", "exact")
    run("verify", "--strict", "--plate", first, OUT)
    run("restore", OUT, "back")
    assert files_in("back") == files_in("set")
    edit_ome(f"{OUT}/B/3", lambda ome: ome["well"]["images"][1].update(acquisition=0))
    assert "1 of acquisition 1" in run("verify", "--plate", first, OUT, status=1).stderr


def test_one_of_several_plates_is_chosen():
    second = '<Plate ID="P:1" Name="control"><Well Row="0" Column="1"><WellSample>'
    second += '<ImageRef ID="Image:3"/></WellSample></Well></Plate>'
    source = write_ome_screen(SCREEN + second, IMAGES, "abcd")
    assert "0 (kinases), 1 (control)" in refusal("convert", source, OUT, "--plate")
    run("convert", source, OUT, "--plate", "--array", "control", "--no-sync")
    assert_plate(OUT, {"A/2/0": IMAGES[3]})
    assert [plate["name"] for plate in run_json("info", source)["plates"]] == ["kinases", "control"]


def test_micro_manager():
    sites = ["A1-Site_1", "A1-Site_0", "C2-Site_0"]
    expected = dict(zip(["A/1/1", "A/1/0", "C/2/0"], IMAGES, strict=False))
    first = write_ome_screen("", IMAGES[:3], [f"run_1_MMStack_{site}" for site in sites])
    for source in (first, "set/run_1_MMStack_{well}-Site_{field}.ome.tif"):
        check_plate(source, expected)
        run("verify", "--strict", "--plate", source, OUT)
    planes = [({"position": sites[p], "z": z}, IMAGES[p][z]) for p, z in np.ndindex(3, 2)]
    source = write_ndtiff("run", planes, per_file=4)
    check_plate(source, expected)
    run("verify", "--whole", "--plate", source, OUT)


def test_a_pattern_does_not_put_a_sets_images_into_every_well():
    write_ome_screen("", IMAGES[:2], ["A1", "B1"])
    assert "also describes" in refusal("convert", "set/{well}.ome.tif", OUT)


def write_scenes(name, wells):
    scenes = [f'<Scene Index="{n}"><Shape Name="{well}"/></Scene>' for n, well in enumerate(wells)]
    planes = [plane for n in range(len(wells)) for plane in planes_of(IMAGES[n], "Z", S=n)]
    described = f"<S><Scenes>{''.join(scenes)}</Scenes></S>"
    write_czi(name, planes, document({"Z": 2, "S": len(wells)}, described))


def test_czi_scenes():
    write_scenes("in.czi", ["D6", "B02", "D6"])
    check_plate("in.czi", {"D/6/0": IMAGES[0], "B/2/0": IMAGES[1], "D/6/1": IMAGES[2]})
    Path("parts").mkdir()
    write_scenes("parts/1.czi", ["A1"])
    write_scenes("parts/2.czi", ["A2"])
    check_plate("parts/2.czi", {"A/2/0": IMAGES[0]})
    assert "hold different wells" in refusal("convert", "parts", "b.ome.zarr", "--plate")


def test_nd2_positions():
    frames = noise((3, 5, 6))

    def named(*names):
        return write_nd2("a.nd2", frames, [position_loop([(n, 1.0, 2.0, 3.0) for n in names])])

    expected = dict(zip(["B/2/0", "B/2/1", "P/24/0"], frames, strict=True))
    check_plate(named("B02_0000", "B02_0001", "Well P24"), expected)
    assert "names no wells" in refusal("convert", named("P1", "P2", "P3"), "b.ozx", "--plate")


def test_lif_folders():
    def image(name, n):
        return Image(name, {"y": 8, "x": 10}, IMAGES[n].dtype, [IMAGES[n][0]])

    well = Folder("B", [Folder("3", [image("R1", 0), image("R2", 1)])])
    source = write_lif("a.lif", [Folder("TileScan 1", [well, image("C4 Region1", 2)])])
    check_plate(source, {"B/3/0": IMAGES[0][0], "B/3/1": IMAGES[1][0], "C/4/0": IMAGES[2][0]})
