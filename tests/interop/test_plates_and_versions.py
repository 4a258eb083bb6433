"""OME-Zarr as others write it: version 0.6, and plates that bend the specification."""

import ngff_zarr
import numpy as np
import zarr

from proofs import findings
from support import assert_same, calibration_of, check_source, metadata, noise, run, run_json

DATA = noise((4, 16, 24))
AXES = [{"name": name, "type": "space", "unit": "micrometer"} for name in "zyx"]


def placement_of(info):
    return [(axis["scale"], axis["translation"]) for axis in info["axes"]]


def test_version_06_as_ngff_zarr_writes_it():
    image = ngff_zarr.to_ngff_image(
        DATA,
        dims=list("zyx"),
        scale={"z": 2, "y": 0.5, "x": 0.25},
        translation={"z": 7, "y": 8, "x": 9},
        axes_units=dict.fromkeys("zyx", "micrometer"),
    )
    ngff_zarr.to_ngff_zarr("in.zarr", ngff_zarr.to_multiscales(image, []), version="0.6")
    assert "coordinateSystems" in metadata("in.zarr")["attributes"]["ome"]["multiscales"][0]
    info = check_source("in.zarr", DATA)
    assert placement_of(info) == [(2, 7), (0.5, 8), (0.25, 9)]
    assert calibration_of(info)["x"][1] == "micrometer"
    assert findings("in.zarr") == ("", "")


def test_version_06_reads_in_the_system_of_its_levels():
    group = zarr.open_group("in.zarr", mode="w")
    group.create_array("s0", data=DATA)
    steps = [{"type": "translation", "translation": [1, 2, 3]}, {"type": "scale", "scale": [2] * 3}]
    placed = {"type": "sequence", "output": "own", "transformations": steps}
    onward = {"type": "scale", "scale": [9, 9, 9], "input": "own", "output": "atlas"}
    image = {
        "coordinateSystems": [{"name": "atlas", "axes": []}, {"name": "own", "axes": AXES}],
        "datasets": [{"path": "s0", "coordinateTransformations": [placed]}],
        "coordinateTransformations": [onward],
    }
    group.attrs["ome"] = {"version": "0.6.dev2", "multiscales": [image]}
    assert placement_of(run_json("info", "in.zarr")) == [(2, 2), (2, 4), (2, 6)]
    assert "other transformations" in run("info", "in.zarr").stderr
    assert "atlas" in findings("in.zarr", to="out.npy")[0]


def add_image(group, data):
    group.create_array("0", data=data)
    level = {"path": 0, "coordinateTransformations": [{"type": "scale", "scale": [1, 2, 2]}]}
    group.attrs["multiscales"] = [{"axes": AXES, "datasets": [level]}]


def test_a_plate_with_no_well_attributes_numbers_for_paths_and_tables():
    plate = zarr.open_group("in.zarr", mode="w", zarr_format=2)
    plate.attrs["plate"] = {"wells": [{"path": "B/03"}, {"path": "C/04"}]}
    field = plate.create_group("B/03/0")
    add_image(field, DATA)
    mask = DATA % 2 * 100
    add_image(field.create_group("labels/nuclei"), mask)
    field.create_array("tables/regions/X", data=np.ones((3, 2)))
    field.create_array("tables/regions/obs/_index", shape=3, dtype=str)[:] = list("abc")

    entries = check_source("in.zarr", DATA)["entries"]
    assert [(e["id"], e["role"], e["well"], e["field"]) for e in entries] == [
        ("B/03/0", "image", "B/03", "0"),
        ("B/03/0/labels/nuclei", "labels", "B/03", "0"),
    ]
    said = run("convert", "in.zarr", "all.ome.zarr", "--array", "all", "--levels", 2).stderr
    assert "such as C/04" in said
    assert_same(np.unique(zarr.open_array("all.ome.zarr/0/labels/nuclei/1")[...]), np.unique(mask))
    assert "tables/regions/X" in findings("in.zarr", "--array", "all")[0]
