import h5py
import hdf5plugin
import numpy as np
import pytest

from support import axes_of, calibration_of, check_source, noise, refusal, run, run_json
from writers import write_bdv, write_imaris

SCALE = {"t": 0.5, "z": 2.0, "y": 0.5, "x": 0.25}
FILTERS = {
    "lzf": {"compression": "lzf", "shuffle": True},
    "lz4": hdf5plugin.LZ4(nbytes=1000),
    "bzip2": hdf5plugin.BZip2(),
    "bitshuffle": hdf5plugin.Bitshuffle(cname="none"),
    "bitshuffle-lz4": hdf5plugin.Bitshuffle(nelems=128),
    "bitshuffle-zstd": hdf5plugin.Bitshuffle(cname="zstd"),
}


@pytest.fixture(autouse=True)
def no_plugins(monkeypatch):
    monkeypatch.setenv("HDF5_PLUGIN_PATH", "/nonexistent")


@pytest.mark.parametrize("dtype", ["uint8", "uint16", ">f8"])
@pytest.mark.parametrize("name", FILTERS)
def test_filters_need_no_plugin(name, dtype):
    data = (noise((7, 50, 61), "uint8") % 9).astype(dtype)
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("d", data=data, chunks=(3, 47, 59), **FILTERS[name])
    assert name in check_source("in.h5", data)["codec"]


def test_a_virtual_dataset_over_filtered_frames():
    data = noise((4, 30, 40)) % 50
    layout = h5py.VirtualLayout(data.shape, data.dtype)
    for n in (0, 2):
        with h5py.File(f"part{n}.h5", "w") as file:
            part = file.create_dataset("d", data=data[n : n + 2], **hdf5plugin.Bitshuffle())
            layout[n : n + 2] = h5py.VirtualSource(part)
    with h5py.File("master.h5", "w") as file:
        file.create_virtual_dataset("frames", layout)
    check_source("master.h5", data)


def test_another_filter_is_refused_by_name():
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("d", data=np.ones((20, 20)), **hdf5plugin.Zfp(reversible=True))
    assert "zfp" in refusal("cat", "in.h5").lower()


def test_nexus_names_its_signal_and_axes():
    frames = noise((5, 9, 13))
    with h5py.File("scan.nxs", "w") as file:
        file["entry/a_detector/data"] = frames
        file["entry/darks"] = frames[:2]
        file["entry/plot/counts"] = file["entry/a_detector/data"]
        file["entry/plot/theta"] = 10 + np.arange(5) * 0.5
        file["entry/plot/theta"].attrs["units"] = "degree"
        file["entry"].attrs["NX_class"] = "NXentry"
        file["entry/plot"].attrs.update(
            NX_class="NXdata", signal="counts", axes=["theta", ".", "."]
        )
    info = check_source("scan.nxs", frames)
    assert calibration_of(info) == {"theta": (0.5, "degree")}
    left = run_json("verify", "scan.nxs", "checked.zarr")["not_covered"]
    assert left == ["array /entry/darks", "array /entry/plot/theta"]


def test_imaris_levels():
    data = noise((2, 2, 5, 21, 26))
    write_imaris("in.ims", data, SCALE, ["a", "b"], ["FF0000", "00FF00"], levels=2)
    info = check_source("in.ims", data[..., ::2, ::2], "--level", "1")
    assert info["levels"] == [[2, 2, 5, 21, 26], [2, 2, 5, 11, 13]]
    assert calibration_of(info)["x"] == (0.5, "micrometer")


def test_bdv_tiles_are_separate_arrays():
    data = noise((1, 2, 5, 12, 14))
    write_bdv("tiles", data, SCALE, ["left", "right"], differing="tile")
    assert "s00, s01" in refusal("cat", "tiles.h5")
    info = check_source("tiles.h5", data[0, 1, :, ::2, ::2], "--array", "s01", "--level", "1")
    assert (axes_of(info), calibration_of(info)["x"]) == ("zyx", (0.5, "micrometer"))
    check_source("tiles.h5", data[0, 0].view("int16"), "--array", "/t00000/s00/0/cells")
    run("convert", "tiles.h5", "all.ome.zarr", "--array", "all")
    run("verify", "tiles.h5", "all.ome.zarr", "--array", "all", "--whole")
