"""The TIFFs of slide scanners, as tifffile reads them."""

import base64
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile

from checks import check_readback, check_restore, check_strict, check_truncation
from proofs import assert_data_lost, findings
from support import axes_of, calibration_of, files_in, noise, refusal, run, run_json
from tiff_writer import write_ndpi, write_svs

UM = "micrometer"
SLIDE = noise((64, 96, 3), "u1")


def pixels(source, *options):
    shape = run_json("info", source, *options)["shape"]
    return np.frombuffer(run("cat", source, *options).stdout, "u1").reshape(shape)


def test_svs_chooses_its_image_and_keeps_its_numbers():
    source = write_svs("in.svs", [SLIDE])
    info = check_readback(source, tifffile.imread(source))
    assert calibration_of(info) == dict.fromkeys("yx", (0.25, UM))
    assert (info["arrays"], info["levels"]) == (["0", "1", "2"], [[64, 96, 3], [16, 24, 3]])
    assert np.array_equal(pixels(source, "--array", 1), SLIDE[::8, ::8])
    for level in (["--array", 2], ["--level", 1]):
        assert np.array_equal(pixels(source, *level), SLIDE[::4, ::4])
        assert calibration_of(run_json("info", source, *level))["x"] == (1, UM)
    check_truncation(source, cuts=3)


def test_a_label_is_taken_only_by_name():
    source = write_svs("in.svs", [SLIDE])
    assert np.array_equal(pixels(source, "--array", "label"), SLIDE[:10, :15])
    assert np.array_equal(pixels(source, "--array", "macro"), SLIDE[:8, :30])
    for options in ([], ["--array", "all"]):
        assert findings(source, *options) == ("the slide's label; the slide's macro", "")
        assert not any(b"Jane" in each for each in files_in("out.ome.zarr").values())
    assert run_json("info", "out.ome.zarr")["arrays"] == ["0", "1", "2"]
    check_restore(source)


def test_svs_focal_planes():
    planes = noise((3, 64, 96, 3), "u1")
    source = write_svs("in.svs", planes)
    info = run_json("info", source)
    assert (axes_of(info), calibration_of(info)["z"]) == ("zyxc", (1.5, UM))
    assert np.array_equal(pixels(source), tifffile.imread(source))
    assert np.array_equal(pixels(source, "--level", 1), tifffile.imread(source, level=1))


def test_a_thumbnail_as_large_as_its_image_is_no_plane():
    with tifffile.TiffWriter("in.svs") as file:
        file.write(SLIDE, tile=(32, 32), description="Aperio|MPP = 0.5", metadata=None)
        file.write(SLIDE // 2, description="Aperio\nthumbnail", metadata=None)
    assert run_json("info", "in.svs")["arrays"] == ["0"]
    assert np.array_equal(pixels("in.svs"), SLIDE)
    assert np.array_equal(pixels("in.svs", "--array", "thumbnail"), SLIDE // 2)
    check_strict("in.svs")


def test_aperios_jpeg_2000_is_ycbcr_or_rgb_by_its_number():
    stream = imagecodecs.jpeg2k_encode(SLIDE[:32, :32], level=0, codecformat="j2k", mct=False)
    options = {"shape": (32, 32, 3), "dtype": "u1", "tile": (32, 32), "metadata": None}
    tifffile.imwrite("a.svs", iter([stream]), compression=33005, description="Aperio", **options)
    assert np.array_equal(pixels("a.svs"), SLIDE[:32, :32])
    tifffile.imwrite("b.svs", iter([stream]), compression=33003, description="Aperio", **options)
    matrix = [[1, 1, 1], [0, -0.344136, 1.772], [1.402, -0.714136, 0]]
    rgb = np.clip((SLIDE[:32, :32] - np.array([0, 128, 128])) @ matrix, 0, 255)
    assert np.abs(pixels("b.svs") - rgb).max() <= 1
    run("convert", "b.svs", "copy.ome.tif", "--codec", "copy", "--no-sync")
    assert np.array_equal(pixels("copy.ome.tif"), pixels("b.svs"))


NDPI_PAGES = [(SLIDE, 40, 0), (SLIDE[::4, ::4], 10, 0), (SLIDE[:20], -1, 0)]


def test_ndpi():
    source = write_ndpi("in.ndpi", NDPI_PAGES)
    info = check_readback(source, tifffile.imread(source))
    assert (info["chunk"], info["arrays"]) == ([8, 32, 3], ["0", "1", "2"])
    assert calibration_of(info)["x"] == (2.5e-5, "centimeter")
    assert np.array_equal(pixels(source, "--level", 1), tifffile.imread(source, key=1))
    for macro in (2, "macro"):
        assert np.array_equal(pixels(source, "--array", macro), tifffile.imread(source, key=2))
    assert findings(source, "--array", "all") == ("the slide's macro", "")
    assert run_json("info", "out.ome.zarr")["arrays"] == ["0", "1"]
    check_restore(source)


def test_ndpi_focal_planes_past_4_gib():
    pages = [(SLIDE, 40, -600), (SLIDE[::-1], 40, 600), NDPI_PAGES[2]]
    source = write_ndpi("in.ndpi", pages, gap=2**32)
    assert np.array_equal(pixels(source), tifffile.imread(source))
    assert np.array_equal(pixels(source, "--array", "macro"), tifffile.imread(source, key=2))
    assert calibration_of(run_json("info", source))["z"] == (1.2, UM)


def test_ndpi_with_a_wrong_list_of_intervals():
    source = write_ndpi("in.ndpi", NDPI_PAGES)
    with tifffile.TiffFile(source) as file:
        at = file.pages[0].tags[65426].valueoffset
    contents = bytearray(Path(source).read_bytes())
    contents[at + 8] ^= 4
    Path(source).write_bytes(contents)
    assert "restart marker" in refusal("cat", source)


def test_qptiff():
    data = noise((2, 64, 96), "u1")
    bands = [
        "<Name>DAPI</Name><Color>0,0,255</Color>",
        "<Name>Opal</Name><Biomarker>CD8</Biomarker>",
    ]
    with tifffile.TiffWriter("in.qptiff") as file:

        def write(image, kind, band="", **more):
            root = "PerkinElmer-QPI-ImageDescription"
            text = f"<{root}><ImageType>{kind}</ImageType>{band}</{root}>"
            file.write(image, description=text, software="PerkinElmer-QPI", metadata=None, **more)

        for plane, band in zip(data, bands, strict=True):
            write(plane, "FullResolution", band, tile=(32, 32))
        write(SLIDE[::8, ::8], "Thumbnail")
        for plane, band in zip(data, bands, strict=True):
            write(plane[::2, ::2], "ReducedResolution", band, tile=(32, 32), subfiletype=1)
        write(SLIDE[:9], "Overview")
        write(SLIDE[:32, :48], "Label")
    info = check_readback("in.qptiff", tifffile.imread("in.qptiff"))
    assert (info["channels"], info["colours"]) == (["DAPI", "CD8"], ["0000FF", ""])
    assert (axes_of(info), info["arrays"]) == ("cyx", ["0", "1", "2", "3"])
    assert np.array_equal(pixels("in.qptiff", "--level", 1), tifffile.imread("in.qptiff", level=1))
    assert np.array_equal(pixels("in.qptiff", "--array", 3), SLIDE[:32, :48])
    assert findings("in.qptiff") == ("the slide's macro; the slide's label", "")


def test_philips_levels_are_padded_and_its_xml_holds_the_label():
    label = base64.b64encode(b"a picture of a name").decode()
    levels = "".join(
        '<DataObject ObjectType="PixelDataRepresentation"><Attribute Name="DICOM_PIXEL_SPACING">'
        f"&quot;{size}&quot; &quot;{size}&quot;</Attribute></DataObject>"
        for size in (0.00025, 0.0005)
    )
    picture = f'<Attribute Name="PIM_DP_IMAGE_DATA">{label}</Attribute>'
    text = f'<DataObject ObjectType="DPUfsImport">{levels}{picture}</DataObject>'
    options = {"tile": (32, 32), "software": "Philips DP v1.0", "metadata": None}
    with tifffile.TiffWriter("in.tiff") as file:
        file.write(SLIDE, description=text, **options)
        file.write(np.pad(SLIDE[::2, ::2], [(0, 0), (0, 16), (0, 0)]), subfiletype=1, **options)
    steps = calibration_of(run_json("info", "in.tiff", "--level", 1))
    assert steps == dict.fromkeys("yx", (0.5, UM))
    assert_data_lost("in.tiff", "label and macro")
    assert label not in Path("out.ome.zarr/zarr.json").read_text()


@pytest.mark.parametrize(
    ("software", "end", "options"),
    [("Philips DP", "", ["--array", "pages"]), ("an editor", "</Attribute></DataObject>", [])],
)
def test_a_philips_label_stays_out_of_the_record_however_it_is_read(software, end, options):
    picture = '<Attribute Name="PIM_DP_IMAGE_DATA"'
    text = f'<DataObject ObjectType="DPUfsImport">{picture}/><kept/>{picture}>SmFuZQ{end}'
    tifffile.imwrite(
        "in.tiff", SLIDE, tile=(32, 32), software=software, description=text, metadata=None
    )
    assert_data_lost("in.tiff", "label and macro", *options)
    record = Path("out.ome.zarr/zarr.json").read_text()
    assert "<kept/>" in record and "SmFuZQ" not in record


def test_a_label_that_goes_into_an_output_unasked_gets_a_notice():
    source = write_svs("in.svs", [SLIDE])
    assert "patient" not in run("convert", source, "plain.zarr").stderr
    for name, options in [("one.zarr", []), ("all.zarr", ["--array", "all"])]:
        assert "patient" in run("convert", source, name, "--keep", "rest", *options).stderr
    with tifffile.TiffWriter("unflagged.svs") as file:
        file.write(SLIDE, tile=(32, 32), description="Aperio|MPP = 0.5", metadata=None)
        file.write(SLIDE[:9, :9], description="Aperio\nlabel 9x9", metadata=None)
    assert "array 1 is the slide's label" in run("cat", "unflagged.svs", "--array", 1).stderr


def test_a_plain_pyramid_has_its_levels_among_its_pages():
    with tifffile.TiffWriter("in.tif") as file:
        for step in (1, 2, 4):
            size = {"resolution": (1e4, 1e4), "resolutionunit": "CENTIMETER", "metadata": None}
            file.write(SLIDE[::step, ::step], tile=(16, 16), subfiletype=int(step > 1), **size)
    assert np.array_equal(pixels("in.tif", "--level", 2), SLIDE[::4, ::4])
    assert calibration_of(run_json("info", "in.tif", "--level", 2))["x"] == (4e-4, "centimeter")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("SCN", {"description": '<scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01"/>'}),
        ("BIF", {"extratags": [(700, "B", 17, b'<iScan Mag="20"/>')]}),
        ("Trestle", {"software": "MedScan v3", "description": "OverlapsXY=64 64"}),
    ],
)
def test_slides_whose_layout_is_not_read_are_refused_by_name(name, options):
    tifffile.imwrite("in.tif", SLIDE, tile=(32, 32), metadata=None, **options)
    message = refusal("cat", "in.tif")
    assert name in message and "bfconvert" in message
    done = run("cat", "in.tif", "--array", 0)
    assert done.stdout == SLIDE.tobytes() and name in done.stderr


def test_eer_is_refused_whatever_its_name():
    tifffile.imwrite("in.tif", SLIDE[..., 0], bigtiff=True)
    with tifffile.TiffFile("in.tif", mode="r+") as file:
        file.pages[0].tags["Compression"].overwrite(65001)
    assert "EER" in refusal("info", "in.tif")
