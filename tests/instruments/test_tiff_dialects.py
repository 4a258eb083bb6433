"""The TIFFs of microscopes. tifffile, or the array that was written, says what is right."""

import os
import struct
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile

from checks import (
    check_early_stop,
    check_readback,
    check_restore,
    check_series,
    check_strict,
    check_truncation,
)
from proofs import assert_data_lost, assert_note_lost
from support import assert_same, axes_of, calibration_of, noise, refusal, run, run_json
from tiff_writer import (
    write_lsm,
    write_micro_manager,
    write_ndtiff,
    write_scan_image,
    write_stk,
)

UM, S = "micrometer", "second"
SCAN = noise((1, 2, 3, 2, 6, 10))
STACK = noise((4, 6, 10))


def described(source, expected, *options):
    """What `info` says of a source that holds `expected`."""
    assert run("cat", source, *options).stdout == expected.tobytes()
    info = run_json("info", source, *options)
    assert info["shape"] == list(expected.shape)
    return info


@pytest.mark.parametrize("lzw", [False, True])
def test_lsm(lzw):
    source = write_lsm("in.lsm", SCAN, lzw)
    assert_same(tifffile.imread(source), SCAN[0])
    info = check_readback(source, SCAN[0], "--array", 0)
    steps = {"t": (2.5, S), "z": (1.5, UM), "y": (0.3, UM), "x": (0.2, UM)}
    assert (axes_of(info), calibration_of(info)) == ("tzcyx", steps)
    assert (info["channels"], info["colours"]) == (["Ch0", "Ch1"], ["FF0000", "0080FF"])
    check_strict(source)
    check_restore(source)


def test_lsm_in_a_series_or_cut_short():
    check_truncation(write_lsm("in.lsm", noise((1, 1, 3, 2, 40, 40))), cuts=3)
    scans = noise((2, 3, 2, 6, 10))
    check_series(lambda name, scan: write_lsm(name, scan[None, None]), scans, ".lsm")


@pytest.mark.parametrize("lzw", [False, True])
def test_lsm_positions_past_4_gib(lzw):
    data = noise((2, 3, 2, 3, 6, 10))
    source = write_lsm("in.lsm", data, lzw, gap=3 * 2**30)
    assert_same(tifffile.imread(source), data)
    assert axes_of(described(source, data)) == "ptzcyx"
    run("convert", source, "out.npy", "--verify", "--no-sync")


def test_lsm_positions_split_into_ome_zarrs():
    data = noise((2, 2, 2, 2, 6, 10))
    run("convert", write_lsm("in.lsm", data), "p{p}.ome.zarr", "--split", "p", "--no-sync")
    described("p1.ome.zarr", data[1].swapaxes(1, 2))


def test_lsm_planes_larger_than_memory_allows():
    data = np.resize(noise(1001), (1, 1, 1, 2, 2500, 2500))
    options = ("--memory", "128M", "--verify", "--no-sync")
    run("convert", write_lsm("in.lsm", data), "out.npy", *options)
    assert np.array_equal(np.load("out.npy"), data[0, 0, 0])


def test_lsm_whose_rows_are_depths():
    data = noise((1, 1, 1, 3, 6, 10), "u1")
    info = described(write_lsm("in.lsm", data, scan_type=1), data[0, 0, 0])
    assert (axes_of(info), calibration_of(info)["z"]) == ("czx", (1.5, UM))


def test_lsm_that_stopped_early():
    expected = SCAN[0].copy()
    expected[1, 1:] = 0
    check_early_stop(write_lsm("in.lsm", SCAN, written=4), 4, 6, expected)
    assert_data_lost("in.lsm", "2 planes", "--lenient")


def test_lsm_with_channels_of_two_types():
    assert "bfconvert" in refusal("cat", write_lsm("in.lsm", SCAN, bits=[16, 8, 8]))


def test_private_blocks_hide_no_other_bytes():
    source = write_lsm("in.lsm", SCAN)
    assert_data_lost(source, "scale of x", to="out.npy")
    with open(source, "ab") as file:
        file.write(bytes(range(128, 256)))
    assert_data_lost(source, "128 bytes at offset")


@pytest.mark.parametrize(
    ("distance", "axis", "step"), [((3, 4), "z", (0.75, UM)), ((0, 1), "t", (0.25, S))]
)
def test_stk(distance, axis, step):
    source = write_stk("in.stk", STACK, distance)
    with tifffile.TiffFile(source) as file:
        assert file.series[0].axes.lower() == axis + "yx"
        info = check_readback(source, file.asarray())
    assert calibration_of(info) == {axis: step, "y": (0.65, UM), "x": (0.65, UM)}
    check_strict(source)


def test_stk_does_not_take_its_tags_for_planes():
    check_early_stop(write_stk("in.stk", STACK, planned=5), 4, 5, STACK)


@pytest.mark.parametrize(
    ("varying", "values", "axis", "step"),
    [
        ("z-position", [9, 7, 5, 3], "z", (2, UM)),
        ("acquisition-time-local", [f"20240229 09:5{n}:00.500" for n in range(4)], "t", (60, S)),
        ("_IllumSetting_", ["DAPI", "FITC", "Cy3", "Cy5"], "c", None),
    ],
)
def test_meta_series(varying, values, axis, step):
    size = {"state": "on", "x": 1.25, "y": 1.5, "units": "um"}
    with tifffile.TiffWriter("in.tif") as file:
        for plane, value in zip(STACK, values, strict=True):
            given = {f"spatial-calibration-{key}": each for key, each in size.items()}
            given |= {"pixel-size-x": 10, varying: value}
            text = "".join(f'<prop id="{key}" value="{each}"/>' for key, each in given.items())
            text = f"<MetaData><PlaneInfo>{text}</PlaneInfo></MetaData>"
            file.write(plane, description=text, software="MetaSeries", metadata=None)
    with open("in.tif", "ab") as file:
        file.write(struct.pack("<5I", 0xFF00FF, 4, 1, 0xFF00FF, file.tell()))
    info = described("in.tif", STACK)
    steps = calibration_of(info)
    assert (axes_of(info), steps.get(axis), steps["x"]) == (axis + "yx", step, (1.25, UM))
    assert info["channels"] == (values if axis == "c" else [])
    check_strict("in.tif")


TWO_PHOTON = {
    "hChannels.channelSave": "[1;3]",
    "hChannels.channelName": "{'GCaMP' 'unused' 'tdTomato'}",
    "hChannels.channelMergeColor": "{'green' 'none' 'red'}",
    "hRoiManager.scanFrameRate": 20,
    "hRoiManager.imagingFovUm": "[-10 -3;10 -3;10 3;-10 3]",
    "hStackManager.stackZStepSize": -4,
}
FRAMES = noise((12, 2, 6, 10), "i2")


def test_scan_image_stack():
    settings = TWO_PHOTON | {"hStackManager.numSlices": 3, "hStackManager.framesPerSlice": 4}
    source = write_scan_image("in.tif", FRAMES, settings)
    info = check_readback(source, tifffile.imread(source))
    steps = {"z": (4, UM), "t": (0.05, S), "y": (1, UM), "x": (2, UM)}
    assert (axes_of(info), calibration_of(info)) == ("ztcyx", steps)
    assert (info["channels"], info["colours"]) == (["GCaMP", "tdTomato"], ["00FF00", "FF0000"])
    check_strict(source)


def test_scan_image_volumes_lose_only_their_flyback():
    fast = {"enable": "true", "stackMode": "'fast'", "actualNumSlices": 3, "framesPerSlice": 1}
    fast |= {"numFramesPerVolumeWithFlyback": 4, "actualNumVolumes": 3}
    settings = TWO_PHOTON | {f"hStackManager.{key}": value for key, value in fast.items()}
    source = write_scan_image("in.tif", FRAMES, settings)
    info = described(source, FRAMES.reshape(3, 4, 2, 6, 10)[:, :3])
    assert (axes_of(info), calibration_of(info)["t"]) == ("tzcyx", (0.2, S))
    assert_data_lost(source, "flyback")
    check_restore(source)


@pytest.mark.parametrize(
    "more",
    [
        {"hStackManager.framesPerSlice": "Inf"},
        {"hStackManager.framesPerSlice": 24, "hScan2D.logAverageFactor": 2},
        {"hStackManager.framesPerSlice": 100, "hScan2D.logFramesPerFile": 12},
        {"hStackManager.enable": "false", "hStackManager.numSlices": 5},
    ],
)
def test_scan_image_movies(more):
    source = write_scan_image("in.tif", FRAMES, TWO_PHOTON | more)
    assert axes_of(described(source, FRAMES)) == "tcyx"


def test_scan_image_that_stopped_early():
    source = write_scan_image("in.tif", FRAMES, TWO_PHOTON | {"hStackManager.framesPerSlice": 50})
    check_early_stop(source, 24, 100, FRAMES)


def test_scan_image_3_counts_saved_channels():
    settings = {"savingChannel1": 0, "savingChannel2": 1, "savingChannel3": 1, "frameRate": 8}
    text = "".join(f"state.acq.{key}={value}\r" for key, value in settings.items())
    tifffile.imwrite("in.tif", FRAMES, description=text, metadata=None)
    info = described("in.tif", FRAMES)
    assert (axes_of(info), calibration_of(info)) == ("tcyx", {"t": (0.125, S)})


def test_micro_manager_without_ome_xml():
    data = noise((2, 2, 3, 6, 10))
    planes = {(c, z, t, 0): data[t, c, z] for t, c, z in np.ndindex(2, 2, 3)}
    summary = {"Frames": 2, "Slices": 3, "Channels": 2, "SlicesFirst": False, "z-step_um": 2}
    summary |= {"ChNames": ["BF", "GFP"], "ChColors": [-1, -16711936], "Interval_ms": 1500}
    source = write_micro_manager("in.tif", planes, summary)
    info = check_readback(source, tifffile.imread(source))
    steps = {"t": (1.5, S), "z": (2, UM), "y": (0.65, UM), "x": (0.65, UM)}
    assert (axes_of(info), calibration_of(info)) == ("tczyx", steps)
    assert (info["channels"], info["colours"]) == (["BF", "GFP"], ["FFFFFF", "00FF00"])
    check_strict(source)
    check_early_stop(write_micro_manager("in.tif", planes, summary | {"Frames": 5}), 12, 30, data)


def test_micro_managers_index_cannot_outgrow_the_pages():
    source = Path(write_micro_manager("in.tif", {(0, 0, 0, 0): STACK[0]}, {}))
    head, count = source.read_bytes()[:-24], struct.pack("<I", 1000)
    source.write_bytes(head + count + source.read_bytes()[-20:] + bytes(range(128, 228)))
    assert_data_lost(source, "100 bytes at offset")


def test_ndtiff_over_several_files():
    data, names = noise((2, 3, 2, 6, 10)), ["RFP", "GFP"]
    planes = [
        ({"channel": names[c], "time": t, "z": z - 1}, data[t, z, c])
        for t, z, c in np.ndindex(2, 3, 2)
    ]
    source = write_ndtiff("run", planes, per_file=4)
    info = check_readback(source, tifffile.imread(source))
    assert (axes_of(info), info["channels"]) == ("tzcyx", names)
    assert calibration_of(info)["z"] == (0.5, UM) and calibration_of(info)["t"] == (0.6, S)
    described("run/run_NDTiffStack_2.tif", data)
    run("convert", "run", "folder.ome.zarr", "--no-sync")
    run("verify", "--whole", "run", "folder.ome.zarr")
    check_restore(source, beside=set(os.listdir("run")) - {Path(source).name})
    os.remove("run/run_NDTiffStack_1.tif")
    assert "run_NDTiffStack_1.tif" in refusal("cat", source)
    os.remove("run/NDTiff.index")
    assert "axes are not known" in run("cat", source).stderr


def test_ndtiff_that_stopped_within_a_stack():
    planes = [({"time": n // 2, "z": n % 2}, STACK[n]) for n in range(3)]
    expected = np.stack([*STACK[:3], 0 * STACK[3]]).reshape(2, 2, 6, 10)
    check_early_stop(write_ndtiff("run", planes, per_file=9), 3, 4, expected)


def test_fluoview():
    data, header = noise((2, 3, 6, 10)), bytearray(1600)
    axes = [(b"X", 10, 0.5, b"um"), (b"Y", 6, 0.5, b"um"), (b"Z", 3, 2, b"um"), (b"Ch", 2, 1, b"")]
    for n, (name, size, step, unit) in enumerate(axes + [(b"", 1, 0, b"")] * 6):
        struct.pack_into("<16sidd64s", header, 284 + 100 * n, name, size, 0, step, unit)
    tags = [(34361, "B", len(header), bytes(header), True), (34362, "d", 8, [0] * 8, True)]
    tifffile.imwrite("in.tif", data, photometric="minisblack", metadata=None, extratags=tags)
    info = described("in.tif", tifffile.imread("in.tif"))
    assert (axes_of(info), calibration_of(info)["z"]) == ("czyx", (2, UM))


@pytest.mark.parametrize(("shape", "axes"), [((6, 10, 3), "yxc"), ((4, 6, 10, 3), "zyxc")])
def test_imagej_composite_whose_channels_are_samples(shape, axes):
    text = "ImageJ=1.53t\nchannels=3\nmode=composite\n" + "slices=4\n" * (len(shape) == 4)
    tifffile.imwrite("in.tif", noise(shape), photometric="rgb", description=text, metadata=None)
    assert axes_of(described("in.tif", noise(shape))) == axes


def record_of(size, *fields):
    record = bytearray(size)
    for offset, kinds, *values in fields:
        struct.pack_into("<" + kinds, record, offset, *values)
    return bytes(record)


FEI = "[EScan]\r\nPixelWidth=1\r\n[Scan]\r\nPixelWidth=2.5e-009\r\nPixelHeight=2.5e-009\r\n"
TVIPS = record_of(6312, (0, "I", 2), (2968, "2f", 2.5, 2.5), (6308, "I", 0xAAAAAAAA))
ELECTRON_TAGS = {
    "FEI": [(34682, "s", 0, FEI)],
    "Zeiss": [(34118, "s", 0, b"0\r\n0\r\n0\r\n2.44140625e-011\r\nWD = 3 \xb5m\r\n")],
    "Tescan": [(50431, "B", 38, b"PixelSizeX=2.5e-09\nPixelSizeY=2.5e-09\n")],
    "TVIPS": [(37706, "B", len(TVIPS), TVIPS)],
    "DigitalMicrograph": [
        *[(code, "s", 0, "nm") for code in (65003, 65004)],
        *[(code, "d", 1, 2.5) for code in (65006, 65007, 65009, 65010)],
    ],
}


@pytest.mark.parametrize("maker", ELECTRON_TAGS)
def test_pixel_sizes_of_electron_microscopes(maker):
    tifffile.imwrite("in.tif", STACK[0], extratags=ELECTRON_TAGS[maker], metadata=None)
    assert calibration_of(run_json("info", "in.tif")) == dict.fromkeys("yx", (2.5, "nanometer"))
    check_strict("in.tif")


def test_olympus_sis_behind_its_preview():
    with tifffile.TiffWriter("in.tif") as file:
        header = (112, "4s", b"SIS0"), (170, "HhhI", 1, 1, 1, 8)
        file.filehandle.write(record_of(180, (10, "hdd", -9, 2.5, 2.5), *header))
        file.write(noise((6, 10, 3), "u1"), compression="jpeg", metadata=None)
        file.write(STACK[0], extratags=[(33560, "I", 1, 120)], metadata=None)
    with tifffile.TiffFile("in.tif") as file:
        assert file.pages[1].tags[33560].value["pixelsizex"] == pytest.approx(2.5e-9)
    assert calibration_of(described("in.tif", STACK[0], "--array", 1))["x"] == (2.5, "nanometer")
    check_strict("in.tif", "--array", "all")


@pytest.mark.parametrize(
    ("compression", "options"),
    [
        (33003, {"tile": (16, 16), "compressionargs": {"reversible": True}}),
        (34712, {"rowsperstrip": 16, "compressionargs": {"reversible": True}}),
        (34934, {"tile": (16, 16), "compressionargs": {"level": 1.0}}),
    ],
)
def test_compressions_that_libtiff_lacks(compression, options):
    data = noise((2, 20, 40))
    tifffile.imwrite("in.tif", data, compression=compression, **options)
    check_readback("in.tif", data)


def test_jpeg_2000_tiles_without_padding_or_damaged():
    data = noise((20, 24))
    corners = [data[y : y + 16, x : x + 16] for y in (0, 16) for x in (0, 16)]
    tiles = [imagecodecs.jpeg2k_encode(each, level=0, codecformat="j2k") for each in corners]
    options = {"shape": data.shape, "dtype": "u2", "tile": (16, 16), "compression": 34712}
    tifffile.imwrite("in.tif", iter(tiles), **options)
    described("in.tif", data)
    tifffile.imwrite("in.tif", iter([tiles[0][:200], *tiles[1:]]), **options)
    assert "tile 0" in refusal("cat", "in.tif")


def test_ome_stage_position_is_a_translation():
    place = {"PositionX": [1.5] * 4, "PositionXUnit": ["mm"] * 4, "PositionY": [-20.0] * 4}
    place["PositionZ"] = [7.0, 9.0, 11.0, 13.0]
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 2}
    metadata = {"axes": "ZYX", "Plane": place, **sizes}
    tifffile.imwrite("in.ome.tif", STACK, photometric="minisblack", metadata=metadata)
    origin = [axis["translation"] for axis in run_json("info", "in.ome.tif")["axes"]]
    assert origin == pytest.approx([7, -20, 1500])
    check_strict("in.ome.tif")


def test_ome_run_that_stopped_before_its_second_position():
    data = noise((2, 2, 6, 10))
    with tifffile.TiffWriter("in.ome.tif") as file:
        file.write(data, metadata={"axes": "TCYX"})
        file.write(data, metadata={"axes": "TCYX"})
    with tifffile.TiffFile("in.ome.tif") as file:
        link = file.pages[2].offset + 2 + 12 * len(file.pages[2].aspage().tags)
    with open("in.ome.tif", "r+b") as file:
        file.seek(link)
        file.write(bytes(4))
    assert "3 of the 4 planes" in refusal("cat", "in.ome.tif", "--array", 0)
    data[1, 1] = 0
    info = described("in.ome.tif", data, "--lenient", "--array", 0)
    assert (axes_of(info), info["arrays"]) == ("tcyx", ["0"])


def test_planes_that_a_run_lacks_are_not_copied_from_others():
    data = noise((3, 16, 16))
    xml = '<OME><Image><Pixels DimensionOrder="XYZCT" SizeZ="2" SizeT="2"/></Image></OME>'
    options = {"photometric": "minisblack", "tile": (16, 16), "metadata": None}
    tifffile.imwrite("in.tif", data, description=xml, **options)
    run("convert", "in.tif", "out.zarr", "--codec", "copy", "--lenient", "--no-sync")
    described("out.zarr", np.stack([*data, 0 * data[0]]).reshape(2, 2, 16, 16))


def test_a_stack_that_breaks_off_converts_leniently():
    data = noise((3, 2, 6, 10))
    tifffile.imwrite("in.tif", data, imagej=True, truncate=True, metadata={"axes": "TCYX"})
    os.truncate("in.tif", os.path.getsize("in.tif") - data[0].nbytes)
    assert "4 of the 6 planes" in refusal("cat", "in.tif")
    assert axes_of(described("in.tif", data[:2], "--lenient")) == "tcyx"


def test_settings_that_an_output_cannot_hold_are_notes():
    source = write_scan_image("in.tif", STACK, {"hChannels.channelSave": 2})
    assert_note_lost(source, "ScanImage's settings", to="out.npy")
