"""--translate sets the position of the first element."""

import numpy as np
import pytest
import tifffile

from support import metadata, noise, refusal, run, run_json, saved

PLACED = ["--scale", "z=2um,y=0.5um,x=0.5um", "--translate", "z=+4,y=-300um,x=1.2mm"]


def positions_in(path, *options):
    axes = run_json("info", path, *options)["axes"]
    return {
        axis["name"]: (axis["translation"], axis["unit"]) for axis in axes if "translation" in axis
    }


@pytest.mark.parametrize("output", ["a.ome.zarr", "a.zarr", "a.ozx", "a.h5", "a.ome.tif", "a.bin"])
def test_every_output_with_a_calibration_has_it(output):
    run("convert", saved(noise((3, 8, 8))), output, *PLACED, "--no-sync")
    assert positions_in(output) == {
        "z": (4, "micrometer"),
        "y": (-300, "micrometer"),
        "x": (1200, "micrometer"),
    }
    run("verify", "--whole", "in.npy", output, *PLACED)
    elsewhere = run("verify", "--whole", "in.npy", output, *PLACED[:3], "x=1um", status=1)
    assert "x starts at 1 in the source and at 1200" in elsewhere.stderr


def test_each_level_starts_at_the_centre_of_its_first_element():
    options = [*PLACED, "--levels", "3", "--halve", "yx"]
    run(
        "convert",
        "-",
        "a.ome.zarr",
        "--shape",
        "auto,8,8",
        "--dtype",
        "u1",
        *options,
        stdin=bytes(128),
    )
    levels = metadata("a.ome.zarr")["attributes"]["ome"]["multiscales"][0]["datasets"]
    for level, dataset in enumerate(levels):
        shift = 0.5 * (2**level - 1) / 2
        found = dataset["coordinateTransformations"][1]["translation"]
        assert found == [4, -300 + shift, 1200 + shift]
    run("convert", saved(noise((3, 8, 8))), "a.h5", *options)
    assert positions_in("a.h5", "--level", "2")["x"] == (1200.75, "micrometer")


def test_ome_xml_has_the_stage_position():
    run("convert", saved(noise((3, 8, 8))), "a.ome.tif", *PLACED)
    with tifffile.TiffFile("a.ome.tif") as file:
        plane = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]["Plane"]
    assert [plane[f"Position{axis}"] for axis in "XYZ"] == [1200, -300, 4]


def test_units():
    source = [saved(np.zeros((2, 3, 4))), "--axes", "tyx", "--scale", "t=20ms,x=100nm"]
    found = positions_in(*source, "--translate", "t=1.5min,x=2um", "--select", "x=1:3")
    assert found == {"t": (90000, "millisecond"), "x": (2000, "nanometer")}
    assert "taken to be 1 micrometer" in run("info", *source, "--translate", "y=5um").stderr
    assert "cannot be given in nanometer" in refusal("info", *source, "--translate", "x=5s")
    for bad in ("x=um", "x=nan", "x=1e999", "x=1.2.3um"):
        assert "is not a position" in refusal("info", *source, "--translate", bad)
