"""Files that earlier releases wrote. Each holds VALUES, whose x spacing is half a micrometer."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from formulas import union_bytes
from support import calibration_of, run, run_json

VALUES = (np.arange(105, dtype="int16") % 11).reshape(3, 5, 7)
WINDOW = VALUES[:, 1:, ::2]
V1 = {
    "image.ome.zarr": VALUES.tobytes(),
    "loose.zarr": VALUES.tobytes(),
    "version2.ome.zarr": VALUES.tobytes(),
    "image.ozx": VALUES.tobytes(),
    "levels.h5": VALUES.tobytes(),
    "image.ome.tif": VALUES.tobytes(),
    "pages.tif": VALUES.tobytes(),
    "union.h5": union_bytes(VALUES != 0, [None, VALUES], 2),
    "operand.bin": VALUES.tobytes(),
    "union.zarr": union_bytes(VALUES != 0, [None, VALUES], 2),
    "union.bin": union_bytes(VALUES != 0, [None, VALUES], 2),
    "window.json": union_bytes(WINDOW != 0, [None, WINDOW], 2),
}


@pytest.mark.parametrize("name", V1)
def test_version_1_opens_whole(name):
    path = Path(__file__).parent / "v1" / name
    assert run("cat", path).stdout == V1[name]
    spacing = 1 if name == "window.json" else 0.5
    assert calibration_of(run_json("info", path)) == {"x": (spacing, "micrometer")}
    run("verify", path)


def test_an_unfinished_output_of_version_1_resumes():
    shutil.copytree(Path(__file__).parent / "v1/begun.zarr.partial", "begun.zarr.partial")
    VALUES.tofile("values.raw")
    os.utime("values.raw", (0, 0))
    options = ["--shape", "3,5,7", "--dtype", "int16", "--chunk", "1,5,7", "--shard", "1,5,7"]
    report = run_json("convert", "values.raw", "begun.zarr", *options, "--resume", "--verify")
    assert 0 < report["stored_bytes"] < VALUES.nbytes
