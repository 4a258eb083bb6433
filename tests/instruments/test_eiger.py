"""An Eiger's master file and its data files are one run."""

import os

import h5py
import hdf5plugin
import numpy as np
import pytest

from checks import check_early_stop, check_readback, check_restore
from proofs import findings
from support import axes_of, calibration_of, check_source, noise, refusal, run

FRAMES = noise((8, 9, 13), "u4") % 50
PARTS = [f"scan_data_{n:06}.h5" for n in (1, 2, 3)]


def write_run(planned=8, group="entry/data", **storage):
    storage = storage or {"chunks": (1, 9, 13), **hdf5plugin.Bitshuffle()}
    with h5py.File("scan_master.h5", "w") as master:
        detector = master.create_group("entry/instrument/detector")
        detector["detectorSpecific/nimages"] = planned // 2
        detector["detectorSpecific/ntrigger"] = 2
        detector["detectorSpecific/pixel_mask"] = np.zeros((9, 13), "u4")
        detector["description"], detector["frame_time"] = "Dectris Eiger 1M", 0.25
        detector["x_pixel_size"] = detector["y_pixel_size"] = np.float32(75e-6)
        for n, name in enumerate(PARTS):
            with h5py.File(name, "w") as part:
                frames = part.create_dataset("entry/data/data", data=FRAMES[3 * n :][:3], **storage)
                frames.attrs["image_nr_low"] = 3 * n + 1
            master[f"{group}/data_{n + 1:06}"] = h5py.ExternalLink(name, "/entry/data/data")
    return "scan_master.h5"


@pytest.mark.parametrize(
    "form", [{}, {"group": "entry"}, {"chunks": None}, {"chunks": (2, 4, 4)}], ids=str
)
def test_all_the_frames(form):
    info = check_readback(write_run(**form), FRAMES)
    assert axes_of(info) == "tyx"
    meters = (75e-6, "meter")
    assert calibration_of(info) == {"t": (0.25, "second"), "y": meters, "x": meters}


def test_a_part_still_reads_by_its_name():
    check_source(write_run(), FRAMES[3:6], "--array", "/entry/data/data_000002")
    check_source("scan_master.h5", FRAMES, "--array", "entry/data")


def test_all_arrays_are_the_parts():
    run("convert", write_run(), "out.zarr", "--array", "all", "--verify")
    check_source("out.zarr/entry/data/data_000002", FRAMES[3:6])


def test_proofs_and_the_way_back():
    data, _ = findings(write_run())
    assert "pixel_mask" in data and "data_0" not in data
    check_restore("scan_master.h5", beside=PARTS)


def test_a_run_that_stopped_early():
    check_early_stop(write_run(planned=12), 8, 12, FRAMES)
    os.remove(PARTS[1])
    check_early_stop("scan_master.h5", 3, 12, FRAMES[:3])
    assert "data_000002 is missing" in refusal("cat", "scan_master.h5")
    assert "data_000003" in findings("scan_master.h5", "--lenient")[0]


def test_a_link_that_the_run_did_not_need():
    with h5py.File(write_run(), "a") as master:
        master["entry/data/data_000004"] = h5py.ExternalLink("scan_data_000004.h5", "/entry/data")
    check_source("scan_master.h5", FRAMES)


def test_a_file_from_another_place_in_the_run():
    write_run()
    os.replace(PARTS[2], PARTS[1])
    assert "starts with frame 7, not 4" in refusal("cat", "scan_master.h5", "--lenient")
