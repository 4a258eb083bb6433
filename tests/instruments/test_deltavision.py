"""DeltaVision's headers, against the reader in the package mrc."""

import gzip
import struct
from pathlib import Path

import mrc
import numpy as np
import pytest

from checks import check_early_stop, check_restore, check_strict
from support import axes_of, calibration_of, check_source, noise, refusal, run, run_json

DATA = noise((3, 2, 4, 5, 6))  # t, c, z, y, x


def write_dv(data=DATA, origin=(0, 0, 0), drift=0, order="<", fields=()):
    header = bytearray(1024)
    sections = data.size // 30
    for offset, form, *values in [
        (0, "4i12x3i6f3i", 6, 5, sections, 6, 1, 1, 1, 0.08, 0.09, 0.25, 90, 90, 90, 1, 2, 3),
        (92, "ih", sections * 160, -16224),
        (128, "2h", 8, 32),
        (180, "2h", 3, 2),
        (196, "6h3f", 2, 525, 632, 0, 0, 0, *origin),
        *fields,
    ]:
        struct.pack_into(order + form, header, offset, *values)
    extended = np.zeros((sections, 40), order + "f4")
    for n, floats in enumerate(extended[:, 8:]):
        floats[1:5] = n // 8 * 30 + n % 8 / 8, 1200 + n // 8 * drift, -340, 17 + n % 4 / 4
    content = header + extended.tobytes() + data.astype(order + "u2").tobytes()
    Path("in.dv").write_bytes(content)
    return content


def starts_of(info):
    return {a["name"]: a["translation"] for a in info["axes"] if "translation" in a}


@pytest.mark.parametrize("order", "<>")
def test_as_another_reader_has_it(order):
    write_dv(origin=(1.5, 2.5, 3.5), order=order)
    with mrc.DVFile("in.dv") as file:
        info = check_source("in.dv", file.asarray())
        assert axes_of(info) == file.axes.lower()
        assert starts_of(info) == {"x": file.hdr.x0, "y": file.hdr.y0, "z": file.hdr.z0}
        assert [calibration_of(info)[a][0] for a in "xyz"] == pytest.approx(file.voxel_size)
    assert (calibration_of(info)["t"], info["channels"]) == ((30, "second"), ["525", "632"])


def test_the_stage_places_a_file_with_no_origin():
    Path("in.dv.gz").write_bytes(gzip.compress(write_dv()))
    with mrc.DVFile("in.dv") as file:
        first = file.ext_hdr.frame(0)
    stage = {"x": first.stageXCoord, "y": first.stageYCoord, "z": first.stageZCoord}
    assert starts_of(check_source("in.dv.gz", DATA)) == stage
    check_strict("in.dv")
    check_restore("in.dv")


def test_visits_to_several_places_have_no_time_step():
    write_dv(drift=500)
    assert "the stage moves" in run("info", "in.dv").stderr
    assert "t" not in calibration_of(run_json("info", "in.dv"))


def test_the_newer_header_has_panels_and_more_channels():
    data = noise((2, 3, 6, 1, 5, 6))
    waves = [(196, "6h", 6, 400, 450, 500, 550, 600), (676, "h", 650)]
    write_dv(data, fields=[(160, "h", 100), (880, "i", 2), *waves])
    info = check_source("in.dv", data)
    assert (axes_of(info), info["channels"][4:]) == ("ptczyx", ["600", "650"])


@pytest.mark.parametrize(("found", "whole_stacks"), [(19, DATA[:2]), (5, DATA[:1, :1])])
def test_a_run_that_stopped_early(found, whole_stacks):
    Path("in.dv").write_bytes(write_dv()[: -(24 - found) * 60])
    assert axes_of(check_early_stop("in.dv", found, 24, whole_stacks)) == "tczyx"


def test_planes_that_do_not_fill_the_loops():
    planes = DATA.reshape(-1, 5, 6)[:19]
    write_dv(planes)
    assert "19 planes do not fill" in refusal("info", "in.dv")
    assert list(calibration_of(check_source("in.dv", planes, "--lenient"))) == ["y", "x"]
    run("verify", "--whole", "in.dv", "checked.zarr", "--lenient", status=1)


def test_a_pause_gets_a_notice():
    content = write_dv()
    assert "evenly" not in run("info", "in.dv").stderr
    last_stamp = 1024 + 16 * 160 + 9 * 4
    struct.pack_into("<f", content, last_stamp, 600)
    Path("in.dv").write_bytes(content)
    assert "not evenly spaced" in run("info", "in.dv").stderr
