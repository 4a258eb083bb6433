"""Single DICOM files: their encodings, frames and records. pydicom is the other reader."""

import re
from pathlib import Path

import numpy as np
import pydicom
import pytest
from pydicom import uid

from checks import check_early_stop, check_readback, check_restore, check_truncation
from dicom_writer import compressed, enhanced, image, item, save
from support import (
    ROOT,
    assert_same,
    axes_of,
    calibration_of,
    check_source,
    files_in,
    metadata,
    noise,
    refusal,
    run,
    run_json,
)

GREY = noise((3, 5, 7), "int16")
COLOUR = noise((2, 5, 6, 3), "uint8")
MM = "millimeter"


def check_like_pydicom(name):
    expected = pydicom.dcmread(name).pixel_array
    expected = expected.astype(expected.dtype.newbyteorder("<"))
    assert run("cat", name).stdout == expected.tobytes()
    run("convert", name, "out.zarr", "--overwrite", "--no-sync", "--verify")


def record_of(source, *options):
    run("convert", source, "record.zarr", "--overwrite", "--no-sync", *options)
    return metadata("record.zarr")["attributes"]["dicer"]["source"]


@pytest.mark.parametrize(
    "syntax",
    [
        uid.ImplicitVRLittleEndian,
        uid.ExplicitVRLittleEndian,
        uid.ExplicitVRBigEndian,
        uid.DeflatedExplicitVRLittleEndian,
    ],
)
def test_each_uncompressed_syntax_reads_and_comes_back(syntax):
    icon = image(noise((1, 2, 2), "uint8"))
    icon.file_meta.clear()
    source = save("IM1", image(GREY, syntax, PixelSpacing=[0.5, 0.8], IconImageSequence=[icon]))
    assert_same(pydicom.dcmread(source).pixel_array.astype("<i2"), GREY)
    assert calibration_of(check_readback(source, GREY)) == {"y": (0.5, MM), "x": (0.8, MM)}
    run("verify", "--whole", source, "checked.zarr")
    assert "tags that dicer does not keep" in (
        run("verify", "--strict", source, "checked.zarr", status=1).stderr
    )
    stored = check_restore(source)
    if syntax != uid.DeflatedExplicitVRLittleEndian:
        assert stored == Path(source).stat().st_size - GREY.nbytes


@pytest.mark.parametrize(
    ("frames", "tags"),
    [
        (noise((3, 5, 7), "bool"), {}),
        (noise((1, 3, 3), "uint8"), {}),
        (noise((2, 3, 4), "uint32"), {}),
        (noise((2, 3, 4), "float32"), {}),
        (noise((2, 3, 4), "float64"), {}),
        (GREY, {"BitsStored": 12}),
        (GREY.view("u2"), {"BitsStored": 10}),
        (COLOUR, {}),
        (COLOUR, {"PlanarConfiguration": 1}),
        (COLOUR, {"PlanarConfiguration": 1, "PhotometricInterpretation": "YBR_FULL"}),
    ],
)
def test_kinds_of_pixels(frames, tags):
    check_like_pydicom(save("a.dcm", image(frames, **tags)))


def test_two_pixels_share_their_chroma():
    data_set = image(COLOUR, PhotometricInterpretation="YBR_FULL_422")
    data_set.PixelData = data_set.PixelData[: COLOUR.size * 2 // 3]
    check_like_pydicom(save("a.dcm", data_set))
    check_restore("a.dcm", keep="rest")


def test_bytes_in_big_endian_words():
    frames = noise((2, 3, 3), "uint8")
    data_set = image(frames, uid.ExplicitVRBigEndian)
    data_set.add_new("PixelData", "OW", frames.reshape(-1, 2)[:, ::-1].tobytes())
    assert_same(pydicom.dcmread(save("a.dcm", data_set)).pixel_array, frames)
    check_source("a.dcm", frames)


def test_a_value_may_end_below_the_top_bit():
    check_source(save("a.dcm", image(GREY, BitsStored=12, HighBit=15)), GREY >> 4)
    run("verify", "--whole", "a.dcm", "checked.zarr", status=1)


def test_masked_bits_fail_a_proof_and_are_kept():
    check_source(save("a.dcm", image(GREY, BitsStored=12)), GREY << 4 >> 4)
    assert "bits above" in run("verify", "--whole", "a.dcm", "checked.zarr", status=1).stderr
    check_restore("a.dcm", keep="rest")


@pytest.mark.parametrize("frames", [GREY // 4096, COLOUR.astype("u2") * 200])
def test_rle(frames):
    data_set = image(frames)
    data_set.compress(uid.RLELossless)
    check_source(save("a.dcm", data_set), frames)
    check_restore("a.dcm")


def test_a_file_may_lack_its_preamble_or_have_a_tiff_header_in_it():
    data_set = image(GREY, uid.ImplicitVRLittleEndian)
    data_set.preamble = b"II*\0\x08\0\0\0".ljust(128, b"\0")
    assert run("cat", save("dual", data_set)).stdout == GREY.tobytes()
    pydicom.dcmwrite("bare", pydicom.Dataset(data_set), implicit_vr=True, little_endian=True)
    assert b"DICM" not in Path("bare").read_bytes()
    assert run("cat", "bare").stdout == GREY.tobytes()
    assert run("cat", "-", stdin=Path("dual").read_bytes()).stdout == GREY.tobytes()


@pytest.mark.parametrize(
    ("depths", "order", "start"),
    [([2, 3.5, 5], [0, 1, 2], 2), ([5, 3.5, 2], [0, 1, 2], -5), ([3.5, 5, 2], [2, 0, 1], 2)],
)
def test_functional_groups_place_the_frames(depths, order, start):
    info = check_source(save("a.dcm", enhanced(GREY, depths)), GREY[order])
    assert calibration_of(info) == {"z": (1.5, MM), "y": (0.25, MM), "x": (0.5, MM)}
    assert [axis["translation"] for axis in info["axes"]] == [start, 4, 3]


def test_frames_that_repeat_a_place_are_times_or_segments():
    frames = noise((6, 4, 5))
    phases = [
        {"CardiacSynchronizationSequence": [item(NominalCardiacTriggerDelayTime=40.0 * (n % 3))]}
        for n in range(6)
    ]
    source = save("a.dcm", enhanced(frames, [0, 0, 0, 2, 2, 2], phases))
    info = check_source(source, frames.reshape(2, 3, 4, 5).swapaxes(0, 1))
    assert (axes_of(info), calibration_of(info)["t"]) == ("tzyx", (40, "millisecond"))

    segments = [
        {"SegmentIdentificationSequence": [item(ReferencedSegmentNumber=n)]}
        for n in (1, 1, 1, 2, 2, 2)
    ]
    source = save("b.dcm", enhanced(frames, [0, 1, 2, 0, 1, 2], segments))
    info = check_source(source, frames.reshape(2, 3, 4, 5))
    assert (axes_of(info), info["channels"]) == ("czyx", ["segment 1", "segment 2"])

    source = save("c.dcm", enhanced(frames, [0, 1, 2, 3, 4, 5], segments))
    assert "fill no grid" in run("info", source).stderr
    assert "z" not in calibration_of(check_source(source, frames))


def test_steps_of_a_clip_a_dose_and_an_ultrasound_region():
    region = item(
        PhysicalUnitsXDirection=3,
        PhysicalUnitsYDirection=3,
        PhysicalDeltaX=0.05,
        PhysicalDeltaY=0.025,
    )
    save("clip", image(GREY, FrameTime=40, SequenceOfUltrasoundRegions=[region]))
    steps = {"t": (40, "millisecond"), "y": (0.25, MM), "x": (0.5, MM)}
    assert calibration_of(run_json("info", "clip")) == steps
    place = {"ImagePositionPatient": [0, 0, 7], "ImageOrientationPatient": [1, 0, 0, 0, 1, 0]}
    save("dose", image(GREY, GridFrameOffsetVector=[0, 4, 8], **place))
    assert calibration_of(run_json("info", "dose")) == {"z": (4, MM)}


def test_scaling_and_palettes_are_recorded_and_not_applied():
    source = save("a.dcm", image(GREY, RescaleSlope=2, RescaleIntercept=-1024, EchoTime=4.5))
    record = record_of(source)
    assert record["dicom"]["EchoTime"] == 4.5
    assert record["meaning"]["intensity"] == {"RescaleSlope": 2, "RescaleIntercept": -1024}
    run("convert", source, "bare.npy")
    assert_same(np.load("bare.npy"), GREY)
    assert "intensity scaling" in run("verify", "--whole", source, "bare.npy", status=1).stderr

    data_set = image(COLOUR[..., 0] % 2, PhotometricInterpretation="PALETTE COLOR")
    data_set.RedPaletteColorLookupTableData = np.array([7, 900], "<u2").tobytes()
    assert record_of(save("b.dcm", data_set))["dicom"]["RedPaletteColorLookupTableData"] == [7, 900]


@pytest.mark.parametrize("suffix", [".ome.zarr", ".h5", ".ome.tif", ".tif", ".bin"])
def test_nothing_of_the_patient_reaches_an_output(suffix):
    for number in (1, 2):
        tags = {"SeriesNumber": number, "Modality": "ZZYZX", "ImageComments": "Zzyzx"}
        data_set = enhanced(GREY, [0, 1, 2], [{"PatientName": "Zzyzx"}] * 3, **tags)
        data_set.private_block(0x0009, "Maker", create=True).add_new(1, "LO", "Zzyzx")
        data_set.add_new("SliceThickness", "LO", "Zzyzx")
        data_set.preamble = b"Zzyzx".ljust(128)
        save(f"Zzyzx/Zzyzx_{number}.dcm", data_set)
    Path("out").mkdir()
    everything = ["--array", "all" if suffix in (".ome.zarr", ".h5") else "1", "--no-sync"]
    run("convert", "Zzyzx", f"out/folder{suffix}", *everything)
    run("convert", "Zzyzx/Zzyzx_1.dcm", f"out/file{suffix}", "--no-sync")
    run("convert", "Zzyzx/Zzyzx_{t}.dcm", f"out/pattern{suffix}", "--no-sync")
    for name, contents in files_in("out").items():
        assert not re.search(rb"(?i)zzyzx|80442|19470305|20310807|55019", name.encode() + contents)


def test_keep_says_that_it_keeps_the_patient():
    source = save("scan/a.dcm", image(GREY))
    assert "patient" not in run("convert", source, "plain.zarr", "--no-sync").stderr
    for name in (source, "scan"):
        said = run("convert", name, "kept.zarr", "--keep", "rest", "--overwrite", "--no-sync")
        assert "patient's data" in said.stderr


def test_the_manual_lists_the_tags_that_are_kept():
    table = (ROOT / "formats/dicom/tags.h").read_text()
    rows = re.findall(r'\{0x(\w{8}), "(\w\w)", "(\w+)"(, false)?\}', table)
    for number, vr, keyword, _ in rows:
        assert pydicom.datadict.keyword_for_tag(int(number, 16)) == keyword
        assert vr in pydicom.datadict.dictionary_VR(keyword)
    manual = (ROOT / "man/instruments.md").read_text().split("| Kind | Tags that are kept |")[1]
    listed = re.findall(r"`(\w+)`", manual.split("\n\n")[0])
    assert sorted(listed) == sorted(row[2] for row in rows if row[1] != "SQ" and not row[3])


def test_other_data_in_the_file_fails_a_proof():
    data_set = image(GREY)
    data_set.add_new(0x60023000, "OW", b"\x01\x02")
    source = save("a.dcm", data_set)
    Path(source).write_bytes(Path(source).read_bytes() + b"appended")
    check_source(source, GREY)
    said = run("verify", "--whole", source, "checked.zarr", status=1).stderr
    assert "an overlay" in said and "8 bytes at offset" in said

    check_source(save("b.dcm", image(GREY, NumberOfFrames=2)), GREY[:2])
    run("verify", "--whole", "b.dcm", "checked.zarr", status=1)


def test_a_file_that_is_cut_short():
    frames = noise((4, 20, 20))
    source = save("a.dcm", enhanced(frames, [0, 1, 2, 3]))
    check_truncation(source)
    Path(source).write_bytes(Path(source).read_bytes()[:-900])
    assert calibration_of(check_early_stop(source, 2, 4, frames[:2]))["z"] == (1, MM)


def test_what_cannot_be_read_is_refused_by_name():
    assert "HEVC" in refusal("info", save("a", compressed(GREY[:1], uid.HEVCMP51, [b"film"])))
    assert "12 bits" in refusal("info", save("b", image(GREY, BitsAllocated=12)))
    assert "limit" in refusal("info", save("c", image(GREY, NumberOfFrames=2**30)))
    report = image(GREY)
    del report.PixelData
    assert "no pixel data" in refusal("info", save("d", report))
