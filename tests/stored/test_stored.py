"""Files that earlier releases wrote. Each holds VALUES, whose x spacing is half a micrometer."""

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
