"""Screens as microscopes write them, and plates as other people's readers see them."""

import json
from pathlib import Path

import numpy as np
import tifffile
import zarr

from support import assert_same, noise

PATTERN = "screen/x_{well}_s{field}_w{c}.tif"


def write_screen(wells, name=PATTERN, shape=(2, 12, 16), first=1, **options):
    """`wells` has the number of fields of each. Returns the fields' values, by well and number."""
    fields = {}
    for well, count in wells.items():
        for field in range(count):
            fields[well, field] = data = noise(shape, seed=[*well.encode(), field])
            for c, plane in enumerate(data):
                path = Path(name.format(well=well, field=first + field, c=first + c))
                path.parent.mkdir(parents=True, exist_ok=True)
                tifffile.imwrite(path, plane, **options)
    return fields


def placed(fields):
    """By their paths in a plate."""
    paths = {}
    for (well, field), data in fields.items():
        row = well.rstrip("0123456789")
        paths[f"{row.upper()}/{int(well[len(row) :])}/{field}"] = data
    return paths


def ome_of(group):
    return group.attrs.get("ome", group.attrs)


def plate_of(name):
    return ome_of(zarr.open_group(name, mode="r"))["plate"]


def read_plate(name):
    """Follows the map as a viewer does: by each well's indices, and its list of images."""
    store = zarr.storage.ZipStore(name) if str(name).endswith(".ozx") else name
    root, fields = zarr.open_group(store, mode="r"), {}
    plate = ome_of(root)["plate"]
    for well in plate["wells"]:
        row, column = plate["rows"][well["rowIndex"]], plate["columns"][well["columnIndex"]]
        assert well["path"] == f"{row['name']}/{column['name']}"
        for image in ome_of(root[well["path"]])["well"]["images"]:
            path = f"{well['path']}/{image['path']}"
            fields[path] = root[f"{path}/0"][...]
    return fields


def assert_plate(name, expected):
    found = read_plate(name)
    assert sorted(found) == sorted(expected)
    for path, data in expected.items():
        assert_same(np.squeeze(found[path]), np.squeeze(data))


def edit_ome(group, change):
    path = Path(group, "zarr.json")
    node = json.loads(path.read_text())
    change(node["attributes"]["ome"])
    path.write_text(json.dumps(node))


def write_ome_screen(plates, images, names):
    """Each image has a file of its own, with the OME-XML of them all. `plates` is XML."""
    uuids = [f"urn:uuid:00000000-0000-0000-0000-{n:012}" for n in range(len(images))]
    described = "".join(
        f'<Image ID="Image:{n}" Name="{name}"><Pixels ID="Pixels:{n}" DimensionOrder="XYCZT" '
        f'Type="uint16" SizeX="{data.shape[2]}" SizeY="{data.shape[1]}" SizeC="{len(data)}" '
        f'SizeZ="1" SizeT="1"><TiffData IFD="0" PlaneCount="{len(data)}">'
        f'<UUID FileName="{name}.ome.tif">{uuid}</UUID></TiffData></Pixels></Image>'
        for n, (data, name, uuid) in enumerate(zip(images, names, uuids, strict=True))
    )
    Path("set").mkdir(exist_ok=True)
    for data, name, uuid in zip(images, names, uuids, strict=True):
        head = f'<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="{uuid}">'
        xml = f'<?xml version="1.0"?>{head}{plates}{described}</OME>'
        options = {"description": xml, "metadata": None, "photometric": "minisblack"}
        tifffile.imwrite(f"set/{name}.ome.tif", data, **options)
    return f"set/{names[0]}.ome.tif"
