"""Plates through `archive`, `verify` and `restore`."""

import os
from pathlib import Path

import numpy as np
import pytest
from instruments.lif_writer import Image, write_lif
from instruments.tiff_writer import write_ndtiff
from plates.screens import PATTERN, assert_plate, placed, write_screen

from support import noise, run, tree_of
from vaults import entries

IMAGES = noise((3, 2, 8, 10))


@pytest.fixture(autouse=True)
def lab(in_empty_folder):
    os.mkdir("lab")


def archived(*options):
    """The entry that describes each output, once the vault is proved."""
    run("archive", "lab", "vault", "--no-sync", *options)
    run("verify", "--strict", "lab", "vault")
    run("restore", "vault", "back")
    assert tree_of("back") == tree_of("lab")
    return [entry for entry in entries() if "stored_hash" in entry]


def test_only_a_leading_wildcard_tells_plates_apart():
    wells = {"P": {"A01": 2, "B03": 1}, "Q": {"A01": 1}}
    plates = [write_screen(wells[p], f"lab/{p}_{{well}}_s{{field}}_w{{c}}.tif") for p in wells]
    for number, path in enumerate(sorted(Path("lab").iterdir())):
        path.rename(path.with_stem(f"{path.stem}_Seq{number}"))
    outputs = archived("--series", "*_{well}_s{field}_w{c}_Seq*.tif")
    for output, fields in zip(outputs, plates, strict=True):
        assert_plate(f"vault/{output['stored']}", placed(fields))


def test_a_plate_that_is_zarr_already_is_copied():
    write_screen({"A01": 2, "B03": 1})
    run("convert", PATTERN, "lab/p.ome.zarr", "--no-sync")
    assert archived() == []
    assert (entries()[0]["wells"], entries()[0]["arrays"]) == (2, 3)


def write_positions(names):
    planes = [({"position": names[p], "z": z}, IMAGES[p, z]) for p, z in np.ndindex(3, 2)]
    write_ndtiff("lab/run", planes, per_file=4)


def test_ndtiff_positions_in_wells():
    write_positions(["A1-Site_1", "A1-Site_0", "C2-Site_0"])
    (output,) = archived()
    places = ["A/1/1", "A/1/0", "C/2/0"]
    assert_plate(f"vault/{output['stored']}", dict(zip(places, IMAGES, strict=True)))


def test_ndtiff_positions_that_are_mostly_in_no_well():
    write_positions(["A1", "left", "right"])
    (output,) = archived()
    assert output["shape"] == [3, 2, 8, 10] and "wells" not in output


@pytest.mark.parametrize("names", [["A549 drug", "H460 drug"], ["B16 drug", "HeLa drug"]])
def test_cell_lines_are_no_wells(names):
    images = [Image(name, {"y": 8, "x": 10}, IMAGES.dtype, [IMAGES[0, 0]]) for name in names]
    write_lif("lab/a.lif", images)
    (output,) = archived()
    assert output["arrays"] == 2 and "wells" not in output
