import json
import zipfile

import ngff_zarr
import numcodecs
import numpy as np
import ome_zarr.io
import ome_zarr.reader
import ome_zarr_models
import pytest
import tensorstore
import tifffile
import zarr

from support import assert_same, check_source, noise, refusal, run, run_json, saved

DATA = noise((2, 6, 70, 90)) // 64 + 100
OPTIONS = ["--axes", "czyx", "--scale", "z=2um,y=0.5um,x=0.5um", "--channels", "a,b"]


def viewer_nodes(path):
    return list(ome_zarr.reader.Reader(ome_zarr.io.parse_url(path))())


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_the_ecosystem_reads_it(version):
    run("convert", saved(DATA), "out.ome.zarr", *OPTIONS, "--ngff", version, "--levels", "2")
    assert ome_zarr_models.open_ome_zarr("out.ome.zarr").ome_zarr_version == version
    image = ngff_zarr.from_ngff_zarr("out.ome.zarr").images[0]
    assert_same(np.asarray(image.data), DATA)
    assert image.scale["z"] == 2 and image.axes_units["z"] == "micrometer"
    node = viewer_nodes("out.ome.zarr")[0]
    assert_same(np.asarray(node.data[0]), DATA)
    assert node.metadata["channel_names"] == ["a", "b"]
    for low, high in node.metadata["contrast_limits"]:
        assert 100 <= low < 400 and 900 < high < 1124
    driver = "zarr" if version == "0.4" else "zarr3"
    spec = {"driver": driver, "kvstore": {"driver": "file", "path": "out.ome.zarr/0"}}
    assert_same(tensorstore.open(spec).result().read().result(), DATA)


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_viewers_know_a_label_image(version):
    run("convert", saved(DATA[0] % 4), "out.ome.zarr", "--labels", "--ngff", version)
    assert any(isinstance(s, ome_zarr.reader.Label) for s in viewer_nodes("out.ome.zarr")[0].specs)


def test_version_2_counts_its_chunks(tmp_path):
    run("convert", saved(DATA), "out.ome.zarr", "--ngff", "0.4", "--chunk", "1,6,64,64")
    (tmp_path / "out.ome.zarr/0/1/0/1/1").unlink()
    assert "missing" in run("verify", "out.ome.zarr", status=1).stderr


def test_ozx_follows_its_rfc():
    run("convert", saved(DATA), "out.ozx", *OPTIONS, "--levels", "2", "--verify")
    with zipfile.ZipFile("out.ozx") as archive:
        assert archive.testzip() is None
        assert archive.namelist()[:3] == ["zarr.json", "0/zarr.json", "1/zarr.json"]
        assert {entry.compress_type for entry in archive.infolist()} == {zipfile.ZIP_STORED}
        assert json.loads(archive.comment)["ome"]["version"] == "0.5"
    assert_same(np.asarray(ngff_zarr.from_ngff_zarr("out.ozx").images[0].data), DATA)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    ("compressor", "filters"),
    [
        (None, None),
        (numcodecs.Blosc("lz4hc", shuffle=2), None),
        (numcodecs.LZ4(), [numcodecs.Delta(">i4"), numcodecs.Shuffle(4)]),
        (numcodecs.BZ2(), None),
        (numcodecs.Zlib(), None),
        (numcodecs.GZip(), None),
        (numcodecs.Zstd(), None),
    ],
    ids=str,
)
def test_reading_version_2(compressor, filters, order):
    data = (noise((5, 20, 30), "int32") >> 8).astype(">i4")
    data[:2] = -1
    settings = {"compressors": compressor, "filters": filters, "order": order, "fill_value": -1}
    zarr.create_array("in.zarr", data=data, chunks=(2, 8, 16), zarr_format=2, **settings)
    check_source("in.zarr", data)


def test_an_unknown_codec_is_named():
    zarr.create_array("in.zarr", data=DATA, zarr_format=2, compressors=numcodecs.LZMA())
    assert "'lzma'" in refusal("cat", "in.zarr")


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_reading_a_zipped_store(compression):
    with zarr.storage.ZipStore("in.zip", mode="w", compression=compression) as store:
        group = zarr.create_group(store)
        group.create_array("a/b", data=DATA, chunks=(1, 3, 32, 32), shards=(1, 6, 64, 64))
    check_source("in.zip", DATA)
    assert run_json("info", "in.zip")["arrays"] == ["a/b"]


def test_alpha_is_not_shown_as_a_colour():
    tifffile.imwrite("in.tif", noise((20, 30, 4), "uint8"), photometric="rgb")
    run("convert", "in.tif", "out.ome.zarr")
    channels = zarr.open_group("out.ome.zarr").attrs["ome"]["omero"]["channels"]
    assert [c["color"] for c in channels if c["active"]] == ["FF0000", "00FF00", "0000FF"]
