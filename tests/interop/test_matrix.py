"""A ragged, calibrated 5-D array goes from every source format to every output."""

import json
import shutil
from pathlib import Path

import h5py
import mrcfile
import nibabel
import numpy as np
import pytest
import tifffile
import zarr

from support import axes_of, calibration_of, noise, run, run_json, saved
from writers import write_bdv, write_imaris

DATA = noise((2, 3, 5, 37, 43))
SCALE = {"t": 1.5, "z": 2.0, "y": 0.5, "x": 0.25}
CALIBRATION = {a: (s, "second" if a == "t" else "micrometer") for a, s in SCALE.items()}
NAMES, COLOURS = ["DAPI", "GFP & co", "Cy5"], ["0000FF", "00FF00", "FF00FF"]

TIME, SPACE = "t=1.5s", "z=2um,y=0.5um,x=0.25um"
CHANNELS = ["--channels", ",".join(NAMES)]
EVERYTHING = ["--axes", "tczyx", "--scale", f"{TIME},{SPACE}", *CHANNELS]


def ome_tiff():
    metadata = {f"PhysicalSize{a.upper()}": SCALE[a] for a in "zyx"} | {
        "axes": "ZCTYX",
        "TimeIncrement": 1.5,
        "Channel": {
            "Name": NAMES,
            "Color": [int.from_bytes(bytes.fromhex(c + "FF"), signed=True) for c in COLOURS],
        },
    }
    data = DATA.transpose(2, 1, 0, 3, 4)
    tifffile.imwrite("in.ome.tif", data, photometric="minisblack", metadata=metadata)
    return ["in.ome.tif", "--order", "tczyx"]


def imagej():
    ramp = np.arange(256, dtype="uint8")
    tables = [np.stack([ramp * (byte // 255) for byte in bytes.fromhex(c)]) for c in COLOURS]
    metadata = {"axes": "TZCYX", "spacing": 2, "unit": "um", "finterval": 1.5, "LUTs": tables}
    data = DATA.swapaxes(1, 2)
    tifffile.imwrite("in.tif", data, imagej=True, resolution=(4, 2), metadata=metadata)
    return ["in.tif", "--order", "tczyx", *CHANNELS]


def series():
    for t, c, z in np.ndindex(DATA.shape[:3]):
        tifffile.imwrite(f"img_t{t}_c{c}_z{z}.tif", DATA[t, c, z])
    return ["img_t{t}_c{c}_z{z}.tif", *EVERYTHING]


def hdf5():
    with h5py.File("in.h5", "w") as file:
        dataset = file.create_dataset("d", data=DATA, chunks=(1, 2, 3, 16, 16), compression="lzf")
        dataset.attrs["element_size_um"] = [2, 0.5, 0.25]
    return ["in.h5", "--scale", TIME, *CHANNELS]


def imaris():
    write_imaris("in.ims", DATA, SCALE, NAMES, COLOURS)
    return ["in.ims"]


def bdv():
    write_bdv("in", DATA, SCALE, NAMES)
    return ["in.xml", "--scale", TIME]


def ome_zarr(version):
    kinds = {"t": "time", "c": "channel"}
    axes = [{"name": a, "type": kinds.get(a, "space")} for a in "tczyx"]
    axes = [a | ({"unit": CALIBRATION[a["name"]][1]} if a["name"] != "c" else {}) for a in axes]
    scale = {"type": "scale", "scale": [SCALE.get(a, 1) for a in "tczyx"]}
    image = {"axes": axes, "datasets": [{"path": "s0", "coordinateTransformations": [scale]}]}
    channels = [{"label": n, "color": c} for n, c in zip(NAMES, COLOURS, strict=True)]
    ome = {"multiscales": [image], "omero": {"channels": channels}}
    attributes = ome if version == 2 else {"ome": ome | {"version": "0.5"}}
    group = zarr.create_group("in.zarr", zarr_format=version, attributes=attributes)
    group.create_array("s0", data=DATA, chunks=(1, 2, 3, 16, 16))
    return ["in.zarr"]


def ome_zarr_04():
    return ome_zarr(2)


def ome_zarr_05():
    return ome_zarr(3)


def zipped():
    return [shutil.make_archive("in", "zip", base_dir=ome_zarr(2)[0])]


def mrc():
    for t, c in np.ndindex(DATA.shape[:2]):
        mrcfile.new(f"t{t}_c{c}.mrc.gz", DATA[t, c], compression="gzip").close()
    return ["t{t}_c{c}.mrc.gz", *EVERYTHING]


def nifti():
    image = nibabel.Nifti1Image(DATA.swapaxes(0, 1).T, None)
    image.header.set_zooms((0.25, 0.5, 2, 1.5, 1))
    image.header.set_xyzt_units("micron", "sec")
    image.to_filename("in.nii.gz")
    return ["in.nii.gz", "--order", "tczyx", *CHANNELS]


def npy():
    return [saved(DATA), *EVERYTHING]


def raw():
    DATA.astype(">u2").tofile("in.dat")
    return ["in.dat", "--shape", "auto,3,5,37,43", "--dtype", ">u2", *EVERYTHING]


def blob():
    run("convert", *npy(), "in.bin", "--layout", "col-major")
    return ["in.bin"]


COLOURED = [ome_tiff, imagej, imaris, ome_zarr_04, ome_zarr_05, zipped]
SOURCES = [*COLOURED, series, hdf5, bdv, mrc, nifti, npy, raw, blob]


def first_level(path):
    return zarr.open_array(path, path="0", mode="r")[...]


def read_ozx(path):
    with zarr.storage.ZipStore(path) as store:
        return first_level(store)


def read_hdf5(path):
    with h5py.File(path) as file:
        return file["data"][...]


OUTPUTS = [
    ("out.ome.zarr", ["--levels", "3"], first_level),
    ("old.ome.zarr", ["--levels", "3", "--ngff", "0.4"], first_level),
    ("out.ozx", ["--levels", "3"], read_ozx),
    ("out.zarr", ["--chunk", "1,2,2,16,16"], lambda path: zarr.open_array(path)[...]),
    ("out.h5", ["--levels", "3", "--chunk", "1,2,2,16,16"], read_hdf5),
    ("out.ome.tif", ["--levels", "3", "--chunk", "16,32"], tifffile.imread),
    ("out.tif", [], tifffile.imread),
    ("out.bin", [], lambda path: np.fromfile(path, "<u2")),
    ("out.npy", [], np.load),
    ("out.raw", [], lambda path: np.fromfile(path, "<u2")),
]


@pytest.mark.parametrize("write", SOURCES, ids=lambda write: write.__name__)
def test_to_every_output(write):
    source, *options = write()
    for name, settings, read in OUTPUTS:
        run("convert", source, name, *options, *settings, "--no-sync")
        np.testing.assert_array_equal(read(name).reshape(DATA.shape), DATA, name)
        if name.endswith((".npy", ".raw")):
            run("verify", source, name, *options)
            assert (
                "in the output" in run("verify", source, name, *options, "--whole", status=1).stderr
            )
            continue
        run("verify", source, name, *options, "--whole")
        info = run_json("info", name)
        assert (axes_of(info), calibration_of(info)) == ("tczyx", CALIBRATION), name
        assert info["channels"] == NAMES, name
        if write in COLOURED:
            assert info["colours"] == COLOURS, name


def test_the_sources_own_metadata_survives_a_chain_of_outputs():
    source = ome_tiff()[0]
    xml = tifffile.tiffcomment(source)
    for name in ["a.h5", "b.ome.tif", "c.zarr", "d.tif", "e.ozx", "f.ome.zarr"]:
        run("convert", source, name, "--verify")
        source = name
    record = json.loads(Path("f.ome.zarr/zarr.json").read_bytes())["attributes"]["dicer"]
    assert record["source"]["ome_xml"] == xml


def test_attributes_and_descriptions_are_kept():
    with h5py.File("in.h5", "w") as file:
        file["scan/d"] = DATA
        file["scan/d"].attrs.update(exposure=0.25, binning=[2, 2], operator="Ö")
        file["scan"].attrs["beamline"] = "2-BM"
    zarr.create_array("in.zarr", data=DATA, attributes={"note": ["a", 1]})
    tifffile.imwrite("in.tif", DATA[0, 0, 0], description="gain 3", metadata=None)
    expected = {
        "in.h5": {
            "attributes": {"exposure": 0.25, "binning": [2, 2], "operator": "Ö"},
            "group_attributes": {"/scan": {"beamline": "2-BM"}},
        },
        "in.zarr": {"attributes": {"note": ["a", 1]}},
        "in.tif": {"description": "gain 3"},
    }
    for source, kept in expected.items():
        run("convert", source, "out.zarr", "--overwrite")
        assert zarr.open_array("out.zarr").attrs["dicer"]["source"].items() >= kept.items()
