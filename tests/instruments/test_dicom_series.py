"""Folders of DICOM files."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from pydicom import uid
from pydicom.fileset import FileSet

from checks import check_readback, check_restore
from dicom_writer import enhanced, image, item, save
from support import axes_of, calibration_of, check_source, metadata, noise, refusal, run, run_json

VOLUME = noise((5, 4, 6), "int16")
ROW, COLUMN = np.array([0.6, 0.8, 0]), np.array([0.48, -0.36, 0.8])
NAMES = ["IM30", "IM1", "b7f", "IM2.dcm", "1.2.840.9"]


def slice_at(plane, z, **tags):
    position = 10 * ROW + 20 * COLUMN + (3 * z - 5) * np.cross(ROW, COLUMN)
    geometry = {
        "ImagePositionPatient": list(position.round(4)),
        "ImageOrientationPatient": [*ROW, *COLUMN],
        "PixelSpacing": [0.5, 0.8],
        "SliceThickness": 2,
        "InstanceNumber": z * 3 % 5,
    }
    return image(plane[None], **geometry | tags)


def write_series(prefix="scan/", volume=VOLUME, **tags):
    for z, plane in enumerate(volume):
        save(prefix + NAMES[z], slice_at(plane, z, **tags))


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian])
def test_slices_are_sorted_along_their_normal(syntax):
    write_series(syntax=syntax)
    info = check_readback("scan", VOLUME)
    steps = {"z": (3, "millimeter"), "y": (0.5, "millimeter"), "x": (0.8, "millimeter")}
    assert calibration_of(info) == steps
    assert [axis["translation"] for axis in info["axes"]] == pytest.approx([-5, 20, 10])
    assert run("cat", "scan/*").stdout == VOLUME.tobytes()
    record = metadata("checked.zarr")["attributes"]["dicer"]["source"]
    assert record["dicom_frames"]["InstanceNumber"] == [0, 3, 1, 4, 2]
    assert record["meaning"]["orientation"]["ImageOrientationPatient"] == [*ROW, *COLUMN]
    run("verify", "--whole", "scan", "checked.zarr")
    check_restore("scan")


def test_each_series_and_orientation_is_an_array():
    other = noise((3, 4, 6), "int16", seed=1)
    write_series(SeriesNumber=7)
    write_series("scan/other_", other, SeriesNumber=2, SeriesInstanceUID="1.2.3.4")
    side = {"SeriesNumber": 7, "ImageOrientationPatient": [0, 1, 0, 0, 0, -1]}
    save("scan/localiser", slice_at(other[1], 9, **side))
    entries = run_json("info", "scan")["entries"]
    assert [entry["name"] for entry in entries] == ["MR series 2", "MR series 7", "MR series 7"]
    assert "--array" in run("convert", "scan", "out.zarr", status=2).stderr
    assert run("cat", "scan", "--array", "2").stdout == other[1].tobytes()
    assert run("cat", "scan", "--array", "1").stdout == VOLUME.tobytes()
    check_source("scan", other, "--array", "0")
    run("verify", "--whole", "scan", "checked.zarr", "--array", "0", status=1)
    check_restore("scan", "--array", "all")


def test_stray_files_get_a_notice_and_fail_a_proof():
    write_series()
    Path("scan/notes.txt").write_text("left knee")
    Path("scan/.DS_Store").write_text("litter")
    assert "notes.txt" in run("convert", "scan", "out.zarr", "--no-sync").stderr
    run("verify", "--whole", "scan", "out.zarr")
    report = slice_at(VOLUME[0], 0)
    del report.PixelData, report.Rows
    save("scan/report", report)
    Path("scan/viewer.exe").write_bytes(b"MZ")
    said = run("verify", "--whole", "scan", "out.zarr", status=1).stderr
    assert "output: scan/report" in said and "output: scan/viewer.exe" in said


def test_a_gap_is_refused():
    write_series()
    os.remove(f"scan/{NAMES[2]}")
    assert "from 3 to 6 mm apart" in refusal("info", "scan")
    assert "z" not in calibration_of(check_source("scan", VOLUME[[0, 1, 3, 4]], "--lenient"))


def test_a_copy_or_a_damaged_file_is_refused_by_name():
    write_series()
    shutil.copy("scan/IM1", "scan/IM1 (copy)")
    assert "IM1 (copy) is the same image" in refusal("info", "scan")
    assert run("cat", "scan", "--lenient").stdout == VOLUME.tobytes()
    os.remove("scan/IM1 (copy)")
    last = Path("scan", NAMES[-1])
    contents = last.read_bytes()
    for length in (0, 300, len(contents) - VOLUME[0].nbytes - 12, len(contents) - 4):
        last.write_bytes(contents[:length])
        assert NAMES[-1] in refusal("info", "scan")
        assert run("cat", "scan", "--lenient").stdout == VOLUME[:-1].tobytes()


def test_times_and_echoes_become_axes():
    data = noise((3, 2, 2, 4, 6))
    for t, c, z in np.ndindex(data.shape[:3]):
        tags = {"EchoNumbers": c + 1, "AcquisitionTime": ["095958", "100000.5", "100003"][t]}
        save(f"scan/{z}_{2 - t}_{c}", slice_at(data[t, c, z], z, **tags))
    info = check_source("scan", data)
    assert (axes_of(info), info["channels"]) == ("tczyx", ["echo 1", "echo 2"])
    assert calibration_of(info)["t"] == (2500, "millisecond")
    os.remove("scan/1_0_1")
    assert "11 of 12 planes" in refusal("info", "scan")
    check_source("scan", data[:2], "--lenient")
    run("verify", "--whole", "scan", "checked.zarr", "--lenient", status=1)


def test_slices_that_differ_in_scaling_are_refused():
    for z, plane in enumerate(VOLUME[:2]):
        save(f"scan/{z}", slice_at(plane, z, RescaleSlope=z + 2))
    assert "intensity scaling" in refusal("info", "scan")
    check_source("scan", VOLUME[:2], "--lenient")
    record = metadata("checked.zarr")["attributes"]["dicer"]["source"]
    assert record["dicom_frames"]["RescaleSlope"] == [2, 3]


def test_slices_without_positions_follow_their_instance_numbers():
    for z, plane in enumerate(VOLUME):
        save(f"scan/{NAMES[z]}", image(plane[None], InstanceNumber=z + 8))
    assert run("cat", "scan").stdout == VOLUME.tobytes()


@pytest.mark.filterwarnings("ignore")
def test_a_dicomdir_opens_the_folders_beside_it():
    disc = FileSet()
    study = {"StudyInstanceUID": "1.2.3", "StudyID": "1", "StudyTime": "1000", "SeriesNumber": 1}
    for z, plane in enumerate(VOLUME):
        disc.add(slice_at(plane, z, **study))
    disc.write("disc")
    check_source("disc", VOLUME)
    run("verify", "--whole", "disc", "checked.zarr")
    assert "the folder" in refusal("info", "disc/DICOMDIR")


@pytest.mark.parametrize("tag", ["ImagerPixelSpacing", "NominalScannedPixelSpacing", "ultrasound"])
def test_pictures_that_differ_in_pixel_size_are_arrays_of_their_own(tag):
    for n, step in enumerate([0.5, 2.5]):
        region = item(
            PhysicalUnitsXDirection=3,
            PhysicalUnitsYDirection=3,
            PhysicalDeltaX=step / 10,
            PhysicalDeltaY=step / 10,
        )
        tags = (
            {"SequenceOfUltrasoundRegions": [region]} if tag == "ultrasound" else {tag: [step] * 2}
        )
        save(f"scan/{n}", image(VOLUME[n][None], **tags))
    assert "2 arrays" in run("convert", "scan", "out.zarr", status=2).stderr
    assert calibration_of(run_json("info", "scan", "--array", "1"))["x"] == (2.5, "millimeter")


def test_magnitude_and_phase_are_channels_and_not_times():
    data = noise((2, 2, 2, 4, 6))
    for t, c, z in np.ndindex(data.shape[:3]):
        tags = {"ImageType": ["ORIGINAL", "PRIMARY", "MP"[c]], "TemporalPositionIdentifier": t + 1}
        save(f"scan/{z}_{t}_{1 - c}", slice_at(data[t, c, z], z, **tags))
    info = check_source("scan", data)
    assert (axes_of(info), info["channels"]) == ("tczyx", ["magnitude", "phase"])

    parts = [("REAL", 5), ("REAL", 9), ("IMAGINARY", 5), ("IMAGINARY", 9)]
    own = [
        {
            "MRImageFrameTypeSequence": [item(ComplexImageComponent=part)],
            "MREchoSequence": [item(EffectiveEchoTime=time)],
        }
        for part, time in parts
    ]
    save("one.dcm", enhanced(VOLUME[:4], [0] * 4, own))
    names = [f"{part.lower()} echo time {time}" for part, time in parts]
    assert check_source("one.dcm", VOLUME[:4])["channels"] == names


def test_a_folder_of_series_is_refused_with_the_glob_that_reads_it():
    write_series("study/knee/")
    assert "the glob 'study/*/*'" in refusal("info", "study")
    assert "the glob 'study/*/*'" in refusal("info", "study/*")
    assert run("cat", "study/*/*").stdout == VOLUME.tobytes()
