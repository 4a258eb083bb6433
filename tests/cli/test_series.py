import os
import resource
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile

from support import axes_of, check_source, noise, refusal, run, run_json

DATA = noise((12, 9, 13))


def write(names, data=DATA):
    for name, plane in zip(names, data, strict=False):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(name, plane, photometric="minisblack")


@pytest.mark.parametrize("source", ["scan", "scan/", "scan/*.tif*", "scan/s2_{z}.tif*"])
def test_natural_order_among_strays(source):
    write(f"scan/s2_{n}.{'TIF' if n == 12 else 'tiff' if n == 3 else 'tif'}" for n in range(1, 13))
    for stray in ("Thumbs.db", "._s2_1.tif", "notes.txt"):
        Path("scan", stray).write_text("not an image")
    assert axes_of(check_source(source, DATA)) == "zyx"
    run("verify", source, "checked.zarr", "--whole")


def test_data_that_is_ignored_fails_whole():
    write(f"scan/{n}.tif" for n in range(12))
    Path("scan/overview.czi").write_text("another program's image")
    assert "overview.czi" in run("convert", "scan", "out.zarr").stderr
    assert "overview.czi" in run("verify", "scan", "out.zarr", "--whole", status=1).stderr


def test_a_pattern_names_axes_and_channels():
    write(f"t{t}/{c}_z{z}.tif" for t in (9, 10) for c in ("DAPI", "GFP") for z in range(3))
    info = check_source("t{t}/{c}_z{z}.tif", DATA.reshape(2, 2, 3, 9, 13))
    assert (axes_of(info), info["channels"]) == ("tczyx", ["DAPI", "GFP"])


def test_volumes_are_stacked_in_time():
    for n, volume in enumerate(DATA.reshape(3, 4, 9, 13)):
        with h5py.File(f"v{n}.h5", "w") as file:
            file["a"], file["b"] = volume, volume + 1
        volume.tofile(f"v{n}.dat")
    assert axes_of(check_source("v?.h5", DATA.reshape(3, 4, 9, 13), "--array", "a")) == "tzyx"
    check_source("v*.dat", DATA.reshape(3, 4, 9, 13), "--shape", "4,9,13", "--dtype", "uint16")


def test_a_counter_beside_a_time_stamp():
    write(f"scan/{n:03}_{91500 + n * n}.tif" for n in range(12))
    check_source("scan", DATA)


@pytest.mark.parametrize(
    ("names", "source", "named"),
    [
        (["s1", "s2", "s4"], "scan", "between scan/s2.tif and scan/s4.tif"),
        (["s10", "s20", "s40"], "scan", "between scan/s20.tif and scan/s40.tif"),
        (["s1", "s01", "s2"], "scan", "scan/s01.tif and scan/s1.tif are duplicates"),
        (["s1", "s2", "MAX_s"], "scan", "scan/MAX_s.tif is not named like"),
        (["t0z0", "t0z1", "t1z0"], "scan/t{t}z{z}.tif", "missing after scan/t1z0.tif"),
        (["t0z0", "t0z1", "t1z1"], "scan", "between scan/t0z1.tif and scan/t1z1.tif"),
    ],
)
def test_bad_numbering_is_refused_by_name(names, source, named):
    write(f"scan/{name}.tif" for name in names)
    assert named in refusal("convert", source, "out.zarr")
    assert os.listdir() == ["scan"]


@pytest.mark.parametrize("last", [DATA[0].T, DATA[0].astype("int16"), None])
def test_a_member_that_does_not_match_is_refused_by_name(last):
    write(f"scan/s{n}.tif" for n in range(5))
    Path("scan/s5.tif").touch() if last is None else write(["scan/s5.tif"], [last])
    assert "s5.tif" in refusal("convert", "scan", "out.zarr")
    assert os.listdir() == ["scan"]


def test_many_files_with_few_descriptors():
    data = noise((1500, 4, 5))
    for n, plane in enumerate(data):
        np.save(f"p{n}.npy", plane)

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (48, 48))

    run("convert", "p*.npy", "out.zarr", "--verify", preexec_fn=limit)
    assert run("cat", "out.zarr").stdout == data.tobytes()


def test_the_files_of_one_ome_tiff_are_not_stacked_again():
    entries = "".join(
        f'<TiffData FirstZ="{z}" IFD="0"><UUID FileName="s{z}.ome.tif">u{z}</UUID></TiffData>'
        for z in range(3)
    )
    sizes = 'SizeX="13" SizeY="9" SizeZ="3" SizeC="1" SizeT="1"'
    pixels = f'<Pixels DimensionOrder="XYZCT" Type="uint16" {sizes}>{entries}</Pixels>'
    for z in range(3):
        xml = f'<OME UUID="u{z}"><Image>{pixels}</Image></OME>'
        tifffile.imwrite(f"s{z}.ome.tif", DATA[z], description=xml, metadata=None)
    assert run_json("info", ".")["shape"] == [3, 9, 13]


def test_a_pattern_takes_signs_and_decimals():
    write(f"tilt{(n - 4) * 1.5}.tif" for n in range(12))
    write(["tilt_average.tif"])
    check_source("tilt{z}.tif", DATA)
    assert run_json("verify", "tilt{z}.tif", "checked.zarr")["not_covered"] == ["tilt_average.tif"]


def test_an_output_in_the_folder_is_no_member():
    write(f"scan/{n}.tif" for n in range(12))
    run("convert", "scan", "scan/out.zarr")
    run("verify", "scan", "scan/out.zarr")


def test_all_arrays_of_each_member():
    for n in range(3):
        with h5py.File(f"v{n}.h5", "w") as file:
            file["a"], file["b"] = DATA[n], DATA[n].T
    run("convert", "v?.h5", "out.zarr", "--array", "all")
    run("verify", "v?.h5", "out.zarr", "--array", "all", "--whole")
