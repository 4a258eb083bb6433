"""OME-Zarr: its levels against a formula, and its metadata against ome-zarr-models."""

import numpy as np
import pytest
import zarr
from ome_zarr_models.v05.image import Image

from formulas import next_level
from support import (
    NUMERIC_TYPES,
    assert_same,
    edit_metadata,
    metadata,
    noise,
    read_zarr,
    refusal,
    run,
    saved,
)

METHODS = ["mean", "mode", "nearest", "min", "max", "median", "min-suppressed", "max-suppressed"]


def convert(data, *options):
    """The levels and the multiscales entry, once the metadata has passed validation."""
    run("convert", saved(data), "out.ome.zarr", "--verify", *options)
    Image.from_zarr(zarr.open_group("out.ome.zarr", mode="r"))
    image = metadata("out.ome.zarr")["attributes"]["ome"]["multiscales"][0]
    return [read_zarr(f"out.ome.zarr/{d['path']}") for d in image["datasets"]], image


def check_levels(levels, data, factors, *rule):
    assert_same(levels[0], data)
    for level in levels[1:]:
        data = next_level(data, factors, *rule)
        assert_same(level, data)


def placement(image, level):
    scale, shift = image["datasets"][level]["coordinateTransformations"]
    return scale["scale"], shift["translation"]


@pytest.mark.parametrize("dtype", ["uint16", "int64", "float32"])
@pytest.mark.parametrize("method", METHODS)
def test_every_method(method, dtype):
    data = noise((7, 13, 37), dtype)
    data[:, :6] = noise((7, 6, 37), "uint8") % 3  # ties
    if dtype == "float32":
        data[3, 8, 9] = np.nan
    levels, image = convert(data, "--downsample", method, "--levels", 4, "--chunk", "2,3,8")
    assert (len(levels), image["type"]) == (4, method)
    check_levels(levels, data, (2, 2, 2), method)


@pytest.mark.parametrize("dtype", NUMERIC_TYPES)
def test_the_default_method_on_every_type(dtype):
    data = noise((5, 9, 71), dtype)
    levels, _ = convert(data, "--levels", 3)
    check_levels(levels, data, (2, 2, 2), "mode" if dtype == "bool" else "mean")


def test_floats_are_summed_in_the_outputs_c_order():
    data = noise((9, 7, 6), "float64")
    levels, _ = convert(data, "--axes", "xyz", "--levels", 2)
    check_levels(levels, data.T, (2, 2, 2))


def test_padding_never_enters_a_block():
    data = np.full((5, 5), 10, "uint8")
    levels, _ = convert(data, "--chunk", "4,4", "--fill", 255, "--levels", 4)
    assert [level.tolist() for level in levels[2:]] == [[[10, 10], [10, 10]], [[10]]]


def test_round_down_gives_mip_sizes():
    data = noise((3, 11, 21))
    levels, _ = convert(
        data, "--round", "down", "--levels", 4, "--halve", "zyx", "--chunk", "1,2,4"
    )
    assert [level.shape for level in levels] == [(3, 11, 21), (1, 5, 10), (1, 2, 5), (1, 1, 2)]
    check_levels(levels, data, (2, 2, 2), "mean", True)


def test_levels_end_when_the_halved_axes_fit_one_chunk():
    data = noise((2, 3, 20, 33))
    levels, _ = convert(data, "--axes", "tcyx", "--chunk", "1,1,8,8")
    assert levels[-1].shape == (2, 3, 3, 5)
    check_levels(levels, data, (1, 1, 2, 2))


def test_scale_and_translation():
    levels, image = convert(noise((8, 16, 16)), "--scale", "z=0.3um,y=0.1um,x=0.1um", "--levels", 4)
    assert [level.shape[0] for level in levels] == [8, 8, 8, 4]
    scale = [0.6, 0.8, 0.8]
    assert placement(image, 3) == (
        scale,
        [(s - f) / 2 for s, f in zip(scale, [0.3, 0.1, 0.1], strict=True)],
    )
    assert image["axes"][0] == {"name": "z", "type": "space", "unit": "micrometer"}


def test_nearest_has_no_translation():
    _, image = convert(noise((16, 16)), "--downsample", "nearest", "--levels", 2)
    assert placement(image, 1) == ([2, 2], [0, 0])


def test_axes_are_put_in_order_and_channels_described():
    data = noise((3, 9, 13, 2, 2))
    levels, image = convert(data, "--axes", "zyxct", "--channels", "DAPI,GFP")
    assert [axis["name"] for axis in image["axes"]] == list("tczyx")
    assert_same(levels[0], data.transpose(4, 3, 0, 1, 2))
    channels = metadata("out.ome.zarr")["attributes"]["ome"]["omero"]["channels"]
    assert [channel["label"] for channel in channels] == ["DAPI", "GFP"]
    run("verify", "--whole", "in.npy", "out.ome.zarr", "--axes", "zyxct", "--channels", "DAPI,GFP")


def test_labels_use_the_mode():
    data = noise((9, 13), "uint8") % 3
    levels, _ = convert(data, "--labels", "--levels", 2)
    check_levels(levels, data, (2, 2), "mode")


def test_refusals():
    assert ".ome.zarr" in refusal("convert", saved(noise((9, 9))), "o.zarr", "--levels", 2)
    assert "--axes" in refusal("convert", saved(noise(9)), "o.ome.zarr")
    assert "--axes" in refusal("convert", saved(noise((2,) * 6)), "o.ome.zarr")
    complex_numbers = saved(noise((9, 9), "complex64"))
    assert "mean or nearest" in refusal(
        "convert", complex_numbers, "o.ome.zarr", "--downsample", "max"
    )


def test_labels_and_position_survive_another_conversion():
    convert(noise((9, 13), "uint8") % 3, "--labels", "--scale", "y=2um,x=2um")
    attributes = metadata("out.ome.zarr")["attributes"]
    attributes["ome"]["multiscales"][0]["datasets"][0]["coordinateTransformations"][1][
        "translation"
    ] = [100, 200]
    edit_metadata("out.ome.zarr", attributes=attributes)
    run("convert", "out.ome.zarr", "again.ome.zarr", "--select", "x=3:", "--levels", 2, "--verify")
    ome = metadata("again.ome.zarr")["attributes"]["ome"]
    assert (ome["multiscales"][0]["type"], ome["image-label"]) == ("mode", {})
    assert placement(ome["multiscales"][0], 1) == ([4, 4], [101, 207])
    run("convert", "in.npy", "unplaced.zarr", "--scale", "y=2um,x=2um")
    assert (
        "starts at 100"
        in run("verify", "--whole", "out.ome.zarr", "unplaced.zarr", status=1).stderr
    )
