from http.server import SimpleHTTPRequestHandler
from pathlib import Path

import h5py
import pytest
import tensorstore
import tifffile
import zarr
from instruments.dm_writer import image, write_dm
from instruments.lif_writer import Image, write_lif
from instruments.nd2_writer import write_nd2, z_loop
from proxy import serving
from RangeHTTPServer import RangeRequestHandler

from support import noise, refusal, run, run_json, saved

DATA = noise((9, 120, 130))


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.mark.parametrize("handler", [RangeRequestHandler, SimpleHTTPRequestHandler])
def test_sources_with_ranges_or_without(handler):
    tifffile.imwrite("in.tif", DATA, compression="zlib")
    run("convert", "in.tif", "in.ome.zarr", "--chunk", "4,64,64")
    run("convert", "in.tif", "old.ome.zarr", "--chunk", "4,64,64", "--ngff", "0.4")
    with serving(handler) as server:
        for name in ("in.tif", "in.ome.zarr", "old.ome.zarr/0"):
            assert run("cat", f"{server.url}/{name}").stdout == DATA.tobytes()
        assert "does not exist" in refusal("cat", f"{server.url}/absent.tif")


@pytest.mark.parametrize("query", ["", "?token=a:b"])
def test_a_store_of_several_arrays(query):
    with h5py.File("in.h5", "w") as file:
        file["a"], file["b"] = DATA, DATA % 2 == 0
    run("convert", "in.h5", "my arrays.zarr", "--array", "all")
    with serving(RangeRequestHandler) as server:
        url = f"{server.url}/my arrays.zarr{query}"
        assert run("cat", url, "--array", "a").stdout == DATA.tobytes()
        run("verify", "in.h5", url, "--array", "all")
        report = run_json("stats", saved(DATA), "--mask", f"{server.url}/in.h5:b")
        assert report == run_json("stats", "in.npy", "--mask", "in.h5:b")


def test_the_secrets_of_a_url_are_not_printed():
    saved(DATA)
    Path("notes.txt").write_text("no image")
    with serving(RangeRequestHandler) as server:
        url = server.url.replace("//", "//user:hunter2@") + "/{}?Signature=hunter2"
        report = run("convert", url.format("in.npy"), "out.zarr", "--json").stdout.decode()
        assert "in.npy" in report and "hunter2" not in report
        assert "hunter2" not in refusal("cat", url.format("notes.txt"))


def test_anonymous_s3():
    Path("bucket").mkdir()
    saved(DATA, "bucket/in.npy")
    with serving(RangeRequestHandler) as server:
        settings = {"AWS_ENDPOINT_URL": server.url, "no_proxy": "127.0.0.1", "HOME": "."}
        assert run("cat", "s3://bucket/in.npy", env=settings).stdout == DATA.tobytes()


def test_the_files_of_instruments():
    names = [
        write_nd2("in.nd2", DATA, [z_loop(len(DATA), 1.0)]),
        write_lif("in.lif", [Image("a", dict(zip("zyx", DATA.shape, strict=True)), "u2", DATA)]),
        write_dm("in.dm4", [image(DATA)]),
    ]
    with serving(RangeRequestHandler) as server:
        for name in names:
            assert run("cat", f"{server.url}/{name}").stdout == DATA.tobytes()


def test_stores_whose_metadata_stands_in_for_a_listing():
    Path("plate.zarr/A/1").mkdir(parents=True)
    run("convert", saved(DATA), "plate.zarr/A/1/f0", "--to", "ome-zarr", "--ngff", "0.4")
    plate = zarr.open_group("plate.zarr", mode="a", zarr_format=2)
    plate.attrs["plate"] = {"wells": [{"path": "A/1"}]}
    plate.require_group("A/1").attrs["well"] = {"images": [{"path": "f0"}]}
    n5 = {"driver": "n5", "kvstore": Path("in.n5/s0").resolve().as_uri()}
    tensorstore.open(n5, create=True, shape=DATA.T.shape, dtype=DATA.dtype).result()[...] = DATA.T
    Path("in.n5/attributes.json").write_text('{"n5": "4.0.0"}')
    with serving(RangeRequestHandler) as server:
        for name in ("plate.zarr", "in.n5", "in.n5/s0"):
            assert run("cat", f"{server.url}/{name}").stdout == DATA.tobytes()
