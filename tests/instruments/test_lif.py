from pathlib import Path

import liffile
import numpy as np
import pytest

from checks import (
    check_early_stop,
    check_readback,
    check_restore,
    check_series,
    check_strict,
    check_truncation,
)
from lif_writer import Folder, Image, tag, write_lif
from proofs import assert_all_held, assert_data_lost, findings
from support import (
    assert_same,
    axes_of,
    calibration_of,
    check_source,
    metadata,
    noise,
    refusal,
    run,
    run_json,
)

STEPS = {"x": 2e-7, "y": 3e-7, "z": -1e-6, "t": 2.5, "e": 1e-8, "w": 5e-9}


def image(axes, data, name="Series001", **more):
    sizes = dict(zip(axes, data.shape, strict=True))
    return Image(name, sizes, data.dtype, [data], **{"steps": STEPS} | more)


def edited(path, old, new):
    """The XML keeps its length."""
    contents = Path(path).read_bytes()
    assert old.encode("utf-16-le") in contents
    Path(path).write_bytes(contents.replace(old.encode("utf-16-le"), new.encode("utf-16-le"), 1))
    return path


@pytest.mark.parametrize(
    ("stored", "read", "dtype"),
    [
        ("tzcyx", "tczyx", "uint16"),
        ("czyx", "czyx", "uint8"),
        ("yczx", "czyx", "uint16"),
        ("tczx", "tczx", "float32"),
    ],
)
def test_any_stored_order_reads_as_in_liffile(stored, read, dtype):
    data = noise((2, 3, 4, 5, 6)[-len(stored) :], dtype)
    source = write_lif("a.lif", [image(stored, data)])
    with liffile.LifFile(source) as file:
        reference, dims = file.images[0].asarray(), "".join(file.images[0].dims).lower()
    assert_same(reference, data)
    info = check_readback(source, reference.transpose([dims.index(axis) for axis in read]))
    expected = {"t": (2.5, "second"), "z": (1, "micrometer"), "y": (0.3, "micrometer")}
    expected = {axis: step for axis, step in expected.items() if axis in read}
    assert (axes_of(info), calibration_of(info)) == (read, expected | {"x": (0.2, "micrometer")})


@pytest.mark.parametrize("version", [1, 2])
def test_folders_and_tiles_are_numbered_in_turn(version):
    first, tiled = noise((20, 30)) >> 4, noise((2, 3, 2, 20, 30), seed=1)
    places = [(1e-3, 2e-3), (1.5e-3, 2e-3), (1e-3, -4e-4)]
    elements = [
        Folder("Day 1", [image("yx", first, bits=12)]),
        Folder("Day 2", [Folder("Well", [image("tmcyx", tiled, tiles=places, dyes=["A", "B"])])]),
    ]
    source = write_lif("a.lif", elements, version=version, blocks_reversed=True)
    assert [entry["name"] for entry in run_json("info", source)["entries"]] == [
        "Day 1/Series001",
        *(f"Day 2/Well/Series001 tile {n}" for n in range(3)),
    ]
    assert run("cat", source, "--array", "0").stdout == first.tobytes()
    info = check_readback(source, tiled[:, 2], "--array", "3")
    assert [axis.get("translation", 0) for axis in info["axes"]] == [0, 0, -400, 1000]
    assert info["channels"] == ["A", "B"]
    check_strict(source, "--array", "all")
    channels = metadata("strict.ome.zarr/1")["attributes"]["ome"]["omero"]["channels"]
    assert [channel["color"] for channel in channels] == ["00FF00", "FF0000"]
    assert check_restore(source, "--array", "all") <= Path(source).stat().st_size - tiled.nbytes
    assert_data_lost(source, "array 1", "--array", "2")


def test_colour_is_red_first_and_its_rows_are_padded():
    rgb = noise((2, 6, 7, 3), "u1")
    rows = np.pad(rgb[..., ::-1].reshape(12, -1), ((0, 0), (0, 3)))
    sizes = {"t": 2, "y": 6, "x": 7, "s": 3}
    source = write_lif("a.lif", [Image("RGB", sizes, "u1", rows, row_padding=3)])
    assert axes_of(check_readback(source, rgb)) == "tyxc"
    check_strict(source)
    check_restore(source)


def test_channels_that_are_not_evenly_spaced():
    data = noise((4, 5, 10), "u1")
    source = edited(write_lif("a.lif", [image("cyx", data[:3], block_bytes=200)]), '"100"', '"150"')
    Path(source).write_bytes(Path(source).read_bytes() + data[3].tobytes())
    check_source(source, data[[0, 1, 3]])
    assert_data_lost(source, "cannot account for")


def test_sweeps_and_line_scans():
    data = noise((3, 2, 4, 5))
    elements = [
        image("ezyx", data, origins={"e": 5.5e-7}),
        image("wcyx", data),
        image("tcx", data[0]),
    ]
    source = write_lif("a.lif", elements)
    info = check_source(source, data, "--array", "0")
    assert (axes_of(info), info["channels"]) == ("czyx", ["550 nm", "560 nm", "570 nm"])
    axis = check_source(source, data, "--array", "1")["axes"][0]
    assert axis == {"name": "excitation", "scale": 5, "unit": "nanometer"}
    assert axes_of(check_source(source, data[0, :, :, None], "--array", "2")) == "tcyx"


def confocal(*active):
    bands = [tag("MultiBand", Channel=n, DyeName=dye) for n, dye in enumerate(["DAPI", "", "Cy5"])]
    detectors = [
        tag("Detector", Name=f"PMT {n}", Channel=n, IsActive=int(n in active)) for n in range(3)
    ]
    inner = tag("Spectro", "".join(bands)) + tag("DetectorList", "".join(detectors))
    return tag("ATLConfocalSettingDefinition", inner, StagePosX=0.25, StagePosY=0.5)


def test_channel_names_from_the_settings():
    steps = tag("LDM_Block_Sequential", tag("LDM_Block_Sequential_List", confocal(2) + confocal(0)))
    cubes = tag("WideFieldChannelInfo", UserDefName="Nuclei") + tag(
        "WideFieldChannelInfo", UserDefName="", FluoCubeName="TXR"
    )
    camera = tag("ATLCameraSettingDefinition", tag("WideFieldChannelConfigurator", cubes))
    for settings, names in [
        (camera, ["Nuclei", "TXR"]),
        (confocal(0, 1, 2), []),
        (confocal(0, 1), ["DAPI", "PMT 1"]),
        (confocal(0, 1) + steps, ["Cy5", "DAPI"]),
    ]:
        hardware = tag("Attachment", settings, Name="HardwareSetting")
        write_lif("a.lif", [image("cyx", noise((2, 4, 5)), attachments=hardware)])
        info = run_json("info", "a.lif")
        assert (info["channels"] or []) == names
    assert [axis.get("translation", 0) for axis in info["axes"]] == [0, 500_000, 250_000]


def test_a_run_that_stopped_early():
    data = noise((4, 3, 2, 5, 6))
    stopped = image("tzcyx", data, block_bytes=data[:2].nbytes)
    stopped.planes = data[:2]
    source = write_lif("a.lif", [stopped])
    assert axes_of(check_early_stop(source, 12, 24, data[:2].swapaxes(1, 2))) == "tczyx"
    assert_all_held(source, "--lenient")
    Path(source).write_bytes(Path(source).read_bytes()[:-70])
    data[1, 2] = 0
    check_early_stop(source, 10, 24, data[:2].swapaxes(1, 2))
    assert_data_lost(source, "2 planes", "--lenient")


def test_a_cut_file_keeps_its_first_images():
    data = noise((3, 4, 5))
    source = write_lif("a.lif", [image("myx", data)])
    Path(source).write_bytes(Path(source).read_bytes()[: -data[2].nbytes])
    assert "0 of 1 planes" in refusal("convert", source, "out.ome.zarr", "--array", "all")
    assert run("cat", source, "--array", "1").stdout == data[1].tobytes()
    assert run_json("info", source, "--lenient")["arrays"] == ["0", "1"]


def test_what_is_no_image_is_named_and_fails_a_proof():
    data = noise((4, 5))
    photons = Folder("FLIM", data=tag("SingleMoleculeDetection", IsImage="true"), block=b"12345")
    empty = Image("Preview", {"y": 4, "x": 5}, "u1", [], block_bytes=0)
    source = write_lif("a.lif", [empty, photons, image("yx", data)])
    done = run("cat", source)
    assert done.stdout == data.tobytes()
    assert "'Preview' has no pixels" in done.stderr and "raw FLIM" in done.stderr
    assert_data_lost(source, "the data of 'FLIM'")
    assert "raw FLIM" in refusal("cat", write_lif("b.lif", [photons]))


def test_the_xml_is_kept_whole_or_by_image():
    data = noise((4, 5))
    source = write_lif("a.lif", [image("yx", data, 'Zoë <"1">', steps={})])
    check_strict(source)
    with liffile.LifFile(source) as file:
        kept = metadata("strict.ome.zarr")["attributes"]["dicer"]["source"]
        assert kept["lif_xml"] == file.xml_header()
    assert "the XML header" in findings(source, to="out.npy")[1]
    write_lif(source, [Folder("Notes", data="x" * (6 << 20)), image("yx", data)])
    run("convert", source, "out.ome.zarr", "--no-sync")
    report = run_json("verify", "--whole", source, "out.ome.zarr")
    assert report["not_kept"] == ["the XML header of a.lif"]
    kept = metadata("out.ome.zarr")["attributes"]["dicer"]["source"]
    assert "DimensionDescription" in kept["lif_image_xml"]


def test_a_series():
    arrays = [noise((4, 5), seed=n) for n in range(3)]
    check_series(lambda name, data: write_lif(name, [image("yx", data)]), arrays, ".lif")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('Resolution="16"', 'Resolution="08"', "both uint8 and uint16"),
        ('Resolution="16"', 'Resolution="99"', "99 bits"),
        ('BytesInc="20"', 'BytesInc="18"', "lie 18 bytes apart"),
        ('NumberOfElements="10"', 'NumberOfElements="-1"', "-1 elements"),
        ("</Channels>", "</Chunnels>", "XML header is damaged"),
    ],
)
def test_refusals(old, new, words):
    source = write_lif("a.lif", [image("cyx", noise((2, 4, 10)))])
    assert words in refusal("cat", edited(source, old, new))


def test_truncation():
    check_truncation(write_lif("a.lif", [image("zyx", noise((4, 30, 40)))]))
