"""Files that `archive` converts together."""

import os
import shutil
from pathlib import Path

import h5py
import nibabel
import nrrd
import numpy as np
import pytest
import tensorstore
import tifffile
import zarr
from instruments.dicom_writer import enhanced, save
from plates.screens import assert_plate, placed, write_screen

from support import assert_same, noise, run, run_json, tree_of
from vaults import entries, stored
from writers import write_bdv

DATA = noise((4, 9, 13))


@pytest.fixture(autouse=True)
def lab(in_empty_folder):
    os.mkdir("lab")


def archived(*options):
    """The files of each output, once the vault is proved."""
    run("archive", "lab", "vault", "--no-sync", *options)
    run("verify", "--strict", "lab", "vault")
    shutil.rmtree("back", ignore_errors=True)
    run("restore", "vault", "back")
    assert tree_of("back") == tree_of("lab")
    outputs = {}
    for entry in entries():
        if "member" in entry:
            outputs.setdefault(entry["stored"], []).append(entry["path"])
    return outputs


def image(path, key="0"):
    return zarr.open_array(stored(path) / key, mode="r")[...]


def write_planes(pattern, planes=DATA):
    for number, plane in enumerate(planes):
        Path("lab", pattern.format(number)).parent.mkdir(exist_ok=True)
        tifffile.imwrite(Path("lab", pattern.format(number)), plane)


def ome_xml(names):
    planes = "".join(
        f'<TiffData FirstZ="{z}" PlaneCount="1"><UUID FileName="{name}">urn:uuid:{z}</UUID>'
        "</TiffData>"
        for z, name in enumerate(names)
    )
    return (
        '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06">'
        '<Image ID="Image:0"><Pixels ID="Pixels:0" DimensionOrder="XYZCT" Type="uint16" '
        f'SizeX="13" SizeY="9" SizeZ="{len(names)}" SizeC="1" SizeT="1">{planes}'
        "</Pixels></Image></OME>"
    )


@pytest.mark.parametrize("first", ["alone.tif", "zone.tif"])
def test_an_ome_tiff_of_several_files(first):
    names = [f"set{z}.tif" for z in range(4)]
    for name, plane in zip(names, DATA, strict=True):
        tifffile.imwrite(f"lab/{name}", plane, description=ome_xml(names), metadata=None)
    tifffile.imwrite(f"lab/{first}", DATA[0])
    assert archived() == {f"{first}.ome.zarr": [first], "set0.tif.ome.zarr": names}
    assert_same(image("set3.tif"), DATA)


def test_plain_tiffs_go_with_their_companion():
    write_planes("p{}.tif")
    Path("lab/x.companion.ome").write_text(ome_xml([f"p{z}.tif" for z in range(4)]))
    assert list(archived()) == ["x.companion.ome.ome.zarr"]
    assert_same(image("p1.tif"), DATA)


def test_dicom_series_among_strays():
    for z in range(4):
        save(f"lab/IM{9 - z}", enhanced(DATA[z : z + 1], [z], SeriesNumber=1))
    for z in range(2):
        save(f"lab/IM{z}", enhanced(DATA[z : z + 1, :5], [z], SeriesNumber=2))
    Path("lab/README").write_text("two series")
    assert [len(files) for files in archived().values()] == [2, 4]
    assert_same(image("IM7"), DATA)
    save("lab/late", enhanced(DATA[2:3, :5], [2], SeriesNumber=2))
    assert len(archived()) == 3
    assert_same(image("late"), DATA[:3, :5])


def test_an_eiger_run_whose_data_comes_late():
    with h5py.File("lab/s_master.h5", "w") as master:
        master["entry/instrument/detector/description"] = "Dectris Eiger 1M"
        for n in (1, 2):
            link = h5py.ExternalLink(f"s_data_{n:06}.h5", "/entry/data/data")
            master[f"entry/data/data_{n:06}"] = link
    assert archived() == {}
    for n in (1, 2):
        with h5py.File(f"lab/s_data_{n:06}.h5", "w") as part:
            part["entry/data/data"] = DATA[2 * n - 2 : 2 * n]
    assert list(archived()) == ["s_master.h5.ome.zarr"]
    assert_same(image("s_data_000002.h5"), DATA)


def test_pairs_and_links_into_a_folder():
    nibabel.save(nibabel.Nifti1Pair(DATA.T, np.eye(4)), "lab/head.img")
    nrrd.write("lab/scan.nhdr", DATA, {"encoding": "raw"}, index_order="C")
    write_bdv("views", DATA[None, None], dict.fromkeys("xyz", 1), ["green"])
    for name in ("views.h5", "views.xml"):
        shutil.move(name, "lab")
    os.mkdir("lab/raw")
    with h5py.File("lab/raw/frames.h5", "w") as file:
        file["frames"] = DATA
    with h5py.File("lab/top.h5", "w") as file:
        file["data"] = h5py.ExternalLink("raw/frames.h5", "/frames")
    assert list(archived().values()) == [
        ["head.hdr", "head.img"],
        ["scan.nhdr", "scan.raw"],
        ["top.h5", "raw/frames.h5"],
        ["views.h5", "views.xml"],
    ]
    for name in ("head.img", "scan.raw", "raw/frames.h5", "views.xml"):
        assert_same(image(name).squeeze(), DATA)


@pytest.mark.parametrize("target", ["../outside.h5", "link.h5"])
def test_nothing_is_stored_from_outside_or_through_a_link(target):
    with h5py.File("outside.h5", "w") as file:
        file["frames"] = DATA
    os.symlink("../outside.h5", "lab/link.h5")
    with h5py.File("lab/top.h5", "w") as file:
        file["data"] = h5py.ExternalLink(target, "/frames")
    (notice,) = run_json("archive", "lab", "vault")["notices"]
    assert notice["path"] == "top.h5" and "it needs" in notice["message"]
    assert archived() == {}


def test_an_n5_folder_is_one_image():
    layout = {"dimensions": DATA.shape[::-1], "blockSize": [8, 8, 2], "dataType": "uint16"}
    spec = {"driver": "n5", "kvstore": f"file://{Path('lab/v.n5').resolve()}", "metadata": layout}
    tensorstore.open(spec, create=True).result().write(DATA.T).result()
    assert [(name, len(files)) for name, files in archived().items()] == [("v.n5.ome.zarr", 9)]
    assert_same(image("v.n5/attributes.json"), DATA)
    assert run_json("archive", "lab", "vault")["unchanged"] == 9


def test_numbered_files_are_stacked_only_where_a_pattern_says():
    for pattern in ("one/a1_z{}.tif", "one/a2_z{}.tif", "two/a1_z{}.tif", "t{}/p.tif"):
        write_planes(pattern)
    write_planes("slices/{}.tif")
    write_planes("two/free{}.tif", DATA[:2])
    patterns = ["*_z{z}.tif", "lab/t{t}/p.tif", "slices/"]
    outputs = archived(*(word for pattern in patterns for word in ("--series", pattern)))
    stacks = ["one/a1_z0", "one/a2_z0", "slices/0", "t0_p", "two/a1_z0"]
    assert {name: len(files) for name, files in outputs.items()} == {
        **{f"{name}.tif.ome.zarr": 4 for name in stacks},
        **{f"two/free{number}.tif.ome.zarr": 1 for number in range(2)},
    }
    for name in stacks:
        assert_same(zarr.open_array(f"vault/{name}.tif.ome.zarr/0", mode="r")[...], DATA)


@pytest.mark.parametrize("pattern", ["z{z}.tif", "z{z}/p.tif"])
def test_a_series_that_does_not_fit_is_stored_file_by_file(pattern):
    write_planes(pattern.replace("{z}", "{}"), [DATA[0], DATA[1], DATA[2, :4]])
    report = run_json("archive", "lab", "vault", "--series", pattern, "--series", "x{z}.tif")
    assert ["matches no file" in notice["message"] for notice in report["notices"]] == [True, False]
    assert len(archived()) == 3


def test_wells_make_a_plate():
    fields = write_screen({"A01": 2, "B03": 1}, "lab/x_{well}_s{field}_w{c}.tif")
    (name,) = archived("--series", "x_{well}_s{field}_w{c}.tif")
    assert_plate(f"vault/{name}", placed(fields))
    assert entries()[0]["wells"] == 2
