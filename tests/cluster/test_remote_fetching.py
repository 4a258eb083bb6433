"""How much is fetched, in how many requests, and how many of them at a time."""

import h5py
import numpy as np
import pytest
import tifffile
import zarr
from instruments.czi_writer import planes_of, write_czi
from web_store import ranged

from support import assert_same, noise, peak_memory, run, run_json, saved

DATA = noise((32, 256, 512))
PLANE = DATA[0].nbytes


def write_series(path):
    path.mkdir()
    for z, plane in enumerate(DATA):
        tifffile.imwrite(path / f"{z}.tif", plane)


def write_hdf5(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("d", data=DATA, chunks=(1, 128, 128), fletcher32=True)


def write_tiles(path):
    tifffile.imwrite(path, DATA, tile=(128, 128), compression="zlib", compressionargs={"level": 0})


def write_zarr(path, **options):
    zarr.create_array(path, data=DATA, chunks=(1, 128, 256), compressors=None, **options)


WRITERS = {
    "chunks.zarr": write_zarr,
    "shards.zarr": lambda path: write_zarr(path, shards=(2, 256, 512)),
    "tiles.tif": write_tiles,
    "plain.tif": lambda path: tifffile.imwrite(path, DATA),
    "in.h5": write_hdf5,
    "in.npy": lambda path: saved(DATA, path),
    "in.czi": lambda path: write_czi(path, planes_of(DATA, "Z")),
    "series": write_series,
}


@pytest.mark.parametrize("name", WRITERS)
def test_one_thread_keeps_many_requests_going_and_fetches_each_byte_once(store, name):
    WRITERS[name](store.folder / name)
    url = f"s3://bucket/{name}"
    store.delay = 0.01
    for command in (["convert", url, "out.npy", "--no-sync"], ["verify", url, "out.npy"]):
        store.log.clear()
        store.most_waiting = 0
        run(*command, "--threads", 1)
        assert store.most_waiting >= 3
        assert store.bytes_sent() < DATA.nbytes * (2 if name == "series" else 1.15)
        assert len(store.log) < (200 if name in ("chunks.zarr", "series") else 100)
    assert_same(np.load("out.npy").squeeze(), DATA)

    store.log.clear()
    store.delay = 0
    run("info", url)
    headers = store.bytes_sent()
    store.log.clear()
    assert run("cat", url, "--select", "z=9").stdout == DATA[9].tobytes()
    assert store.bytes_sent() < headers + 1.5 * PLANE
    assert headers < (DATA.nbytes if name == "series" else 3 * PLANE)


def test_the_directories_of_a_tiff_are_fetched_side_by_side(store):
    pages = DATA >> 4  # each of which compresses to another size
    tifffile.imwrite(store.folder / "in.tif", pages, tile=(128, 128), compression="zstd")
    store.delay = 0.02
    assert run_json("info", f"{store.url}/in.tif")["shape"] == list(DATA.shape)
    assert store.most_waiting >= 4
    assert len(store.log) < 2 * len(DATA) and store.bytes_sent() < DATA.nbytes / 10


def test_one_element_of_an_output_takes_one_chunk(store):
    options = ["--ngff", "0.4", "--chunk", "20,20", "--levels", 1, "--no-sync"]
    run("convert", saved(DATA[0]), store.folder / "out.ome.zarr", *options)
    element = run("cat", f"{store.url}/out.ome.zarr", "--select", "y=30,x=50").stdout
    assert element == DATA[0, 30, 50].tobytes()
    assert [seen.key for seen in store.log if seen.key[-1].isdigit()] == [
        "bucket/out.ome.zarr/0/1/2"
    ]
    assert len(store.log) < 12


def test_chunks_are_copied_and_uploaded_side_by_side(store):
    write_zarr(store.folder / "in.zarr")
    store.delay = 0.02
    run("convert", "s3://bucket/in.zarr", "copy.zarr", "--codec=copy", "--threads=1", "--no-sync")
    assert store.most_waiting >= 8
    store.most_waiting = 0
    options = ["--chunk=1,256,256", "--shard=none", "--threads=1"]
    run("convert", "copy.zarr", "s3://bucket/out.zarr", *options)
    assert store.most_waiting >= 4
    assert_same(zarr.open_array(store.folder / "out.zarr")[...], DATA)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--select z=3:30:9,x=300:", DATA[3:30:9, :, 300:]),
        ("--order xzy --select z=4:8 --astype int32", DATA[4:8].transpose(2, 0, 1).astype("i4")),
    ],
    ids=["steps", "turned"],
)
def test_source_options_fetch_only_their_part(store, options, expected):
    write_zarr(store.folder / "in.zarr")
    source = [f"{store.url}/in.zarr", "out.npy", "--axes=zyx", *options.split()]
    for command in ("convert", "verify"):
        store.log.clear()
        run(command, *source)
        assert store.bytes_sent() < 4.1 * PLANE
    assert_same(np.load("out.npy"), expected)


def test_fetching_ahead_keeps_to_the_memory_cap(store):
    chunk = bytes(1 << 20)
    zarr.create_array(
        store.folder / "in.zarr", shape=(100, 1024, 1024), chunks=(1, 1024, 1024), dtype="u1",
        compressors=None,
    )  # fmt: skip
    store.rule = lambda request: ranged(request, chunk) if "/c/" in request.key else None
    options = ["--chunk=1,1024,1024", "--codec=none", "--no-sync", "--memory=72M", "--threads=2"]
    assert peak_memory("convert", f"{store.url}/in.zarr", "out.zarr", *options) < 72 << 20
