"""What dicer's own zstd encoder writes, read by others. 7-Zip's decoder owes nothing to libzstd."""

import subprocess
from pathlib import Path

import h5py
import hdf5plugin  # noqa: F401
import numcodecs
import numpy as np
import pytest
import tensorstore
import tifffile
import zarr

from support import assert_same, read_zarr, run, saved

SHAPE = (70, 75, 150)


def camera(dtype):
    """Shot noise on a dark ground with a bright corner, so that the high bytes have runs."""
    light = 20 + 500 * (np.indices(SHAPE).sum(axis=0) / 290) ** 4
    return (100 + np.random.default_rng(1).poisson(light)).astype(dtype)


def is_own_frame(frame):
    """libzstd states a size below 65,792 in fewer bytes, and would not begin with this."""
    return frame[4] == 0xA0


def awkward_rows(random, rows, width):
    """Skewed bytes, of which stretches repeat the row before."""
    odds = random.choice([0.02, 0.38, 0.5, 0.9, 0.99])
    symbols = random.permutation(random.integers(2, 257)).astype("u1")
    data = symbols[np.minimum(random.geometric(1 - odds, (rows, width)) - 1, len(symbols) - 1)]
    turns = random.random((rows, width)) < random.choice([0, 0.001, 0.03, 0.2])
    repeats = np.cumsum(turns).reshape(rows, width) % 2 == 1
    for row in range(1, rows):
        data[row, repeats[row]] = data[row - 1, repeats[row]]
    return data


@pytest.mark.parametrize(("rows", "width"), [(163, 101), (64, 1021), (3, 50001), (700, 1000)])
def test_7zip_decodes_awkward_frames(rows, width):
    random = np.random.default_rng(width)
    chunks = [awkward_rows(random, rows, width) for _ in range(3_000_000 // (rows * width))]
    alternating = np.arange(rows * width).reshape(rows, width) % 2
    data = np.stack([*chunks, np.full((rows, width), 9), alternating]).astype("u1")
    options = ["--codec", "zstd:1", "--chunk", f"1,{rows},{width}", "--ngff", "0.4", "--no-sync"]
    run("convert", saved(data), "out.zarr", *options)
    frames = [Path(f"out.zarr/{n}/0/0").read_bytes() for n in range(len(data))]
    if rows * width < 65792:
        assert sum(map(is_own_frame, frames)) > len(frames) / 4
    Path("all.zst").write_bytes(b"".join(frames))
    decoded = subprocess.run(["7zz", "e", "-so", "all.zst"], capture_output=True, check=True)
    assert decoded.stdout == data.tobytes()


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32", "float64", "complex128"])
@pytest.mark.parametrize("codec", ["blosc-zstd:1", "blosc-zstd:1 --shuffle bit", "zstd:1"])
def test_zarr_python_and_tensorstore_read_it(dtype, codec):
    data = camera(dtype)
    options = ["--chunk", "61,47,67", "--no-sync", "--codec", *codec.split()]
    run("convert", saved(data), "out.zarr", *options)
    assert_same(read_zarr("out.zarr"), data)
    store = {"driver": "zarr3", "kvstore": {"driver": "file", "path": "out.zarr"}}
    assert_same(tensorstore.open(store).result().read().result(), data)


@pytest.mark.parametrize("codec", ["blosc-zstd:1", "zstd:1"])
def test_hdf5plugin_reads_it(codec):
    data = camera("uint16")
    run("convert", saved(data), "out.h5", "--chunk", "64,64,64", "--codec", codec, "--no-sync")
    with h5py.File("out.h5") as file:
        assert_same(next(iter(file.values()))[...], data)


def test_libtiff_reads_it():
    data = camera("uint16").reshape(1050, 750)
    run("convert", saved(data), "out.tif", "--chunk", "512,512", "--codec", "zstd:1", "--no-sync")
    subprocess.run(["vips", "tiffsave", "out.tif", "plain.tif"], check=True)
    assert_same(tifffile.imread("plain.tif"), data)


def smooth_bytes():
    z, y, x = np.indices((64, 64, 64))
    return (128 + 100 * np.sin(x / 17 + y / 23) * np.cos(z / 9 + x / 31)).astype("u1")


def labels():
    z, y, x = np.indices((64, 64, 64))
    return ((z - 30) ** 2 + (y - 20) ** 2 + (x - 35) ** 2 < 400) * np.uint32(70001)


def mirrored():
    half = camera("u1")[:32, :64, :64]
    return np.concatenate([half, half[::-1]])


@pytest.mark.parametrize(
    "make", [lambda: camera("u2")[:64, :64, -64:], smooth_bytes, labels, mirrored]
)
def test_it_is_hardly_larger_than_libzstd(make):
    data = np.ascontiguousarray(make())
    run("convert", saved(data), "out.zarr", "--chunk", "64,64,64", "--ngff", "0.4", "--no-sync")
    stored = Path("out.zarr/0/0/0").read_bytes()
    assert numcodecs.Blosc().decode(stored) == data.tobytes()
    planes = data.reshape(-1, 1).view("u1").T
    theirs = sum(len(numcodecs.Zstd(1).encode(plane.tobytes())) for plane in planes)
    assert len(stored) <= 1.05 * theirs + 40


@pytest.mark.parametrize("dtype", ["uint16", "int32", "float32", "float64"])
@pytest.mark.parametrize("mean", [0.2, 5, 100])
def test_unshuffled_counts_are_hardly_larger_than_libzstd(dtype, mean):
    data = np.random.default_rng(3).poisson(mean, (32, 64, 64)).astype(dtype)
    options = ["--codec", "zstd:1", "--chunk", "32,64,64", "--ngff", "0.4", "--no-sync"]
    run("convert", saved(data), "out.zarr", *options)
    stored = Path("out.zarr/0/0/0").read_bytes()
    assert numcodecs.Zstd().decode(stored) == data.tobytes()
    assert len(stored) <= 1.07 * len(numcodecs.Zstd(1).encode(data))


@pytest.mark.parametrize("options", ["--codec blosc-zstd:1", "--codec blosc-lz4 --fill 258"])
def test_a_chunk_is_the_same_whether_or_not_the_scatter_shuffles_it(options):
    """Rows that are long in the source are shuffled on the way, and transposed ones afterwards."""
    data = camera("uint16")
    data[:, :40] = np.random.default_rng(2).integers(0, 65536, (70, 40, 150))
    data[:, 40:, :64] = 258
    common = ["--chunk", "64,40,64", "--ngff", "0.4", "--no-sync", *options.split()]
    run("convert", saved(data), "rows.zarr", *common)
    run("convert", saved(np.asfortranarray(data), "f.npy"), "columns.zarr", *common)
    stored = [
        {path.relative_to(top): path.read_bytes() for path in top.glob("*/*/*")}
        for top in map(Path, ["rows.zarr", "columns.zarr"])
    ]
    assert stored[0] == stored[1]
    assert len(stored[0]) == (10 if "--fill" in options else 12)
    assert_same(zarr.open_array("rows.zarr")[...], data)
