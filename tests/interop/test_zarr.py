"""Zarr as zarr-python and tensorstore write it."""

from pathlib import Path

import numpy as np
import pytest
import tensorstore
import zarr
from zarr.codecs import (
    BloscCodec,
    BytesCodec,
    Crc32cCodec,
    GzipCodec,
    ShardingCodec,
    TransposeCodec,
)

from support import axes_of, check_source, edit_metadata, noise, refusal, run, run_json, saved

FORMS = {
    "usual": {},
    "sharded": {"shards": (6, 8, 10)},
    "gzip": {"compressors": [GzipCodec(), Crc32cCodec()]},
    "bitshuffle": {"compressors": BloscCodec(cname="lz4", shuffle="bitshuffle")},
    "big-endian": {"serializer": BytesCodec(endian="big"), "compressors": None},
    "transposed": {"filters": [TransposeCodec(order=(1, 2, 0))], "shards": (6, 8, 10)},
    "v2 keys": {"chunk_key_encoding": {"name": "v2"}},
    "dotted keys": {"chunk_key_encoding": {"name": "default", "separator": "."}},
    "index first": {
        "serializer": ShardingCodec(chunk_shape=(1, 2, 5), index_location="start"),
        "compressors": None,
    },
    "compressed shards": {"serializer": ShardingCodec(chunk_shape=(1, 2, 5))},
}


@pytest.mark.filterwarnings("ignore:Combining a `sharding_indexed`")
@pytest.mark.parametrize("form", FORMS)
def test_storage_forms(form):
    data = noise((7, 9, 13), "int16")
    data[:6, :8, :10] = -3  # left out
    zarr.create_array(
        "in.zarr", data=data, chunks=(3, 4, 5), fill_value=-3, dimension_names="tyx", **FORMS[form]
    )
    assert axes_of(check_source("in.zarr", data)) == "tyx"
    assert "dicer did not write this" in run("verify", "in.zarr").stderr


def test_a_transpose_around_the_shards():
    data = noise((7, 9, 13))
    codecs = [
        {"name": "transpose", "configuration": {"order": [2, 0, 1]}},
        {"name": "sharding_indexed", "configuration": {"chunk_shape": [5, 3, 4]}},
    ]
    grid = {"name": "regular", "configuration": {"chunk_shape": [6, 8, 10]}}
    spec = {
        "driver": "zarr3",
        "kvstore": f"file://{Path.cwd()}/in.zarr",
        "metadata": {"codecs": codecs, "chunk_grid": grid},
    }
    tensorstore.open(spec, create=True, shape=data.shape, dtype=data.dtype).result()[...] = data
    check_source("in.zarr", data)


def test_arrays_in_groups():
    data = noise((2, 9, 13), "float32")
    root = zarr.open_group("in.zarr", attributes={"threshold": np.nan})
    root["a/b"], root["c"] = data
    (Path("in.zarr") / ".DS_Store").touch()
    assert run_json("info", "in.zarr")["arrays"] == ["a/b", "c"]
    assert "a/b, c" in refusal("cat", "in.zarr")
    Path("in.zarr/zarr.json").unlink()
    check_source("in.zarr", data[0], "--array", "/a/b/")


def test_a_scalar_is_one_element():
    zarr.create_array("in.zarr", data=np.array(7, "int32"))
    check_source("in.zarr", np.int32([7]))


def test_a_level_of_an_image():
    data = noise((9, 13))
    run("convert", saved(data), "in.ome.zarr", "--levels", 2, "--downsample", "nearest")
    assert check_source("in.ome.zarr", data[::2, ::2], "--level", 1)["levels"] == [[9, 13], [5, 7]]
    assert "2 level" in refusal("cat", "in.ome.zarr", "--level", 2)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"novel": 1}, "novel"),
        ({"codecs": ["bytes", "zfp"]}, "zfp"),
        ({"shape": [-1]}, "shape"),
        ({"data_type": "string"}, "string"),
        ({"fill_value": 0.5}, "fill_value"),
        ({"attributes": {"dicer": {"version": 99}}}, "later release"),
    ],
)
def test_metadata_that_is_not_understood_is_refused(fields, cause):
    zarr.create_array("in.zarr", data=noise(9))
    edit_metadata("in.zarr", **fields)
    assert cause in refusal("cat", "in.zarr")


@pytest.mark.parametrize("shard", ["4,4", "none"])
def test_a_lost_file_of_dicers_own_never_reads_as_fill(shard):
    run("convert", saved(noise((8, 8))), "in.zarr", "--chunk", "4,4", "--shard", shard)
    Path("in.zarr/c/1/0").unlink()
    assert "missing" in refusal("cat", "in.zarr")
