import gzip
from pathlib import Path

import mrcfile
import nibabel
import numpy as np
import pytest
import zarr

from support import axes_of, calibration_of, check_source, noise, refusal


@pytest.mark.parametrize("dtype", ["i1", "i2", ">i2", "u2", "f2", ">f4", "c8"])
def test_mrc_modes(dtype):
    data = noise((4, 9, 13), dtype)
    with mrcfile.new("map.mrc", data) as file:
        file.voxel_size = (1.25, 1.5, 2.75)
        file.set_extended_header(np.zeros(200, "V1"))
    sizes = {"x": 1.25, "y": 1.5, "z": 2.75}
    assert calibration_of(check_source("map.mrc", data)) == {
        axis: (size, "angstrom") for axis, size in sizes.items()
    }


def test_mrc_axis_map_and_stack_of_volumes():
    data = noise((2, 4, 9, 13), "f4")
    with mrcfile.new("maps.mrc", data) as file:
        file.header.mapc, file.header.mapr, file.header.maps = 2, 3, 1
    assert axes_of(check_source("maps.mrc", data)) == "txzy"


def test_mrc_without_its_mark():
    data = noise((4, 9, 13), "i2")
    with mrcfile.new("old.st", data) as file:
        file.header.map, file.header.machst = b"", 0
    check_source("old.st", data)


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.hdr", "a.img", "a.img.gz"])
@pytest.mark.parametrize("version", [1, 2])
def test_nifti_forms(name, version):
    data = noise((3, 4, 9, 13), "i2")
    kind = getattr(nibabel, f"Nifti{version}{'Image' if '.nii' in name else 'Pair'}")
    image = kind(data.T, None)
    image.header.set_zooms((0.5, 0.75, 3, 2.5))
    image.header.set_xyzt_units("mm", "msec")
    image.header.set_slope_inter(2, 10)
    image.to_filename(name)
    found = calibration_of(check_source(name, data))
    assert (found["x"], found["t"]) == ((0.5, "millimeter"), (2.5, "millisecond"))
    kept = zarr.open_array("checked.zarr").attrs["dicer"]["source"]["nifti"]
    assert (kept["scl_slope"], kept["scl_inter"]) == (2, 10)


def test_gzip_in_several_members_or_cut_short():
    data = noise((40, 90, 130), "i2")
    content = nibabel.Nifti1Image(data.T, None).to_bytes()
    packed = gzip.compress(content[:100]) + gzip.compress(content[100:])
    Path("a.nii.gz").write_bytes(packed)
    check_source("a.nii.gz", data)
    for broken in (packed[:-3], packed[:-5000], packed[:-6] + b"\0" * 6):
        Path("a.nii.gz").write_bytes(broken)
        assert "a.nii.gz is truncated or damaged" in refusal("convert", "a.nii.gz", "out.zarr")
