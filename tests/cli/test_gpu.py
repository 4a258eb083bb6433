"""The GPU's commands: on the host stand-in, and in the real binary, which here may find no GPU."""

import os
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
import zarr

import support
from formulas import laid_out, next_level, union_bytes
from support import assert_same, noise, read_zarr, refusal, run, run_json, saved

ON_GPU = ["--device", "cuda", "--no-sync"]


@pytest.fixture
def stand_in(monkeypatch):
    monkeypatch.setattr(support, "DICER", str(Path(support.DICER).with_name("dicer_on_stand_in")))


@pytest.fixture
def no_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")


def test_without_a_gpu_dicer_uses_the_cpu_and_says_why(no_gpu):
    devices = run_json("devices")
    assert devices["gpus"] == [] and devices["cpu"]["vector_target"]
    assert devices["reason"] in run("devices").stdout.decode()
    assert run_json("convert", saved(noise((9, 9))), "out.zarr")["device"] == "cpu"
    for command in (
        ["convert", "in.npy", "no.zarr", *ON_GPU],
        ["devices", "--check"],
        ["tiles", "in.npy", "--upload"],
    ):
        assert devices["reason"] in refusal(*command)
    assert "cuda:N" in refusal("convert", "in.npy", "no.zarr", "--device", "tpu")


@pytest.mark.parametrize(
    ("dtype", "plane", "volume"),
    [
        ("uint8", (256, 256), (64, 32, 32)),
        ("int16", (256, 128), (32, 32, 32)),
        ("float32", (128, 128), (32, 32, 16)),
        ("float64", (128, 64), (32, 16, 16)),
        ("complex128", (64, 64), (16, 16, 16)),
    ],
)
def test_the_standard_tiles(no_gpu, dtype, plane, volume):
    for shape, tile in (((300, 70), (*plane, 1)), ((5, 9, 70), volume)):
        run(
            "convert",
            saved(noise(shape, dtype)),
            "out.zarr",
            "--chunk",
            "gpu-tile",
            "--overwrite",
            "--no-sync",
        )
        assert zarr.open_array("out.zarr").chunks == tile[: len(shape)][::-1]
        found = run_json("tiles", "--dtype", dtype, "--shape", support.listed(shape))
        assert found["tile"] == dict(zip(("width", "height", "depth"), tile, strict=True))
        assert (found["source"], found["miptail"], found["tile_bytes"]) == ("standard", None, 65536)


def test_tiles_of_one_level_and_of_three(no_gpu):
    square = ["tiles", "--dtype", "uint8", "--shape", "512,512"]
    assert run_json(*square)["tiles"] == [4]
    assert run_json(*square, "--levels", 3)["tiles"] == [4, 1, 1]
    assert "at most 10" in refusal(*square, "--levels", 11)
    assert "bytes3" in refusal("tiles", "--dtype", "bytes3", "--shape", "9,9")


def test_the_drivers_tiles_and_the_upload(stand_in):
    found = run_json("tiles", "--dtype", "uint8", "--shape", "512,512", "--levels", 3)
    assert (found["source"], found["tile"]) == ("driver", {"width": 256, "height": 128, "depth": 1})
    assert (found["tiles"], found["miptail"]) == ([8, 2, 1], {"first_level": 2, "size": 32768})
    data = np.zeros((40, 70, 100), "uint16")
    data[0, 0, :33] = data[39, 69, 99] = 1
    found = run_json("tiles", saved(data), "--upload")
    assert (found["occupied"], found["occupied_bytes"], found["uploaded"]) == (3, 3 * 32768, True)
    assert run_json("tiles", "in.npy", "--device", "cpu", "--fill", 1)["occupied"] == 2 * 3 * 4


def test_the_self_check_and_the_timings(stand_in):
    report = run_json("devices", "--check", "--bench", "--memory", "1M")
    assert len(report["check"]) > 80 and not any(job["fault"] for job in report["check"])
    assert [job["share_of_copy"] > 0 for job in report["bench"]] == [True] * 9


@pytest.mark.parametrize("codec", ["blosc-zstd", "blosc-lz4", "zstd", "zstd:9", "gzip", "none"])
def test_other_readers_take_the_gpus_frames(stand_in, codec):
    data = noise((70, 90, 100)) >> 9
    data[:64, :64, :64] = noise((64, 64, 64))
    data[64:, 64:] = 0
    report = run_json("convert", saved(data), "out.ome.zarr", "--codec", codec, "--verify", *ON_GPU)
    assert report["device"] == "cuda:0" and report["device_memory"] > data.nbytes
    assert_same(read_zarr("out.ome.zarr/0"), data)


def textured(texture, shape):
    random = np.random.default_rng(1)
    if texture == "noisy":
        return random.poisson(230, shape).astype("uint16")
    if texture == "sparse":
        return noise(shape) * (random.random(shape) < 0.02)
    if texture == "constant":
        return np.full(shape, 777, "uint16")
    if texture == "patterned":  # which the rule hands to libzstd
        return np.resize(noise((1013,)), shape)
    return noise(shape)


def stored_chunks(*options):
    """What each device stores of in.npy, but for the metadata."""
    options = (*options, "--shard", "none")
    for device in ("cuda", "cpu"):
        run("convert", "in.npy", f"{device}.zarr", *options, "--device", device, "--no-sync")
        files = (path for path in sorted(Path(f"{device}.zarr/c").rglob("*")) if path.is_file())
        yield [path.read_bytes() for path in files]


@pytest.mark.parametrize("texture", ["noisy", "sparse", "constant", "random", "patterned"])
@pytest.mark.parametrize(
    "options",
    [
        ["--chunk", "36,64,64"],
        ["--chunk", "19,33,31"],
        ["--codec", "zstd:1", "--chunk", "20,64,64"],
    ],
    ids=["whole", "ragged", "zstd"],
)
def test_both_devices_store_the_same_bytes(stand_in, texture, options):
    data = textured(texture, (36, 64, 64))
    saved(data)
    on_gpu, on_cpu = stored_chunks(*options)
    assert on_gpu and on_gpu == on_cpu
    assert_same(read_zarr("cuda.zarr"), data)


def test_both_devices_store_the_same_bytes_after_a_prefilter(stand_in):
    source = saved(textured("noisy", (256, 256)))
    for device in ("cuda", "cpu"):
        options = ["--codec", "zstd:1", "--chunk", "128,256", "--device", device, "--no-sync"]
        run("convert", source, f"{device}.h5", *options)
        run("convert", source, f"{device}.ome.tif", *options)

    def hdf5_chunks(device):
        with h5py.File(f"{device}.h5") as file:
            return [file["data"].id.read_direct_chunk((row, 0)) for row in (0, 128)]

    def tiff_tiles(device):
        with tifffile.TiffFile(f"{device}.ome.tif") as file:
            page = file.pages[0]
            return list(file.filehandle.read_segments(page.dataoffsets, page.databytecounts))

    assert hdf5_chunks("cuda") == hdf5_chunks("cpu")
    assert tiff_tiles("cuda") == tiff_tiles("cpu")


def test_a_stream_is_hashed_as_it_was_read(stand_in):
    data = noise((6, 21, 27)) % 3
    options = ["--shape", "auto,21,27", "--dtype", "u2", "--missing", 0, "--verify", *ON_GPU]
    run("convert", "-", "u.zarr", *options, stdin=data.tobytes())
    run("convert", "u.zarr", "back.npy", "--fill-missing", 0, "--no-sync")
    assert_same(np.load("back.npy"), data)


def test_a_stream_that_breaks_off(stand_in):
    data = noise((6, 21, 27))
    options = [
        "--shape",
        "auto,21,27",
        "--dtype",
        "u2",
        "--chunk",
        "2,8,8",
        "--order",
        "zxy",
        "--axes",
        "zxy",
    ]
    assert "kept 5" in refusal(
        "convert", "-", "out.ome.zarr", *options, "--verify", *ON_GPU, stdin=data.tobytes()[:-1]
    )
    assert_same(read_zarr("out.ome.zarr/1"), next_level(data[:5].swapaxes(1, 2), (1, 2, 2)))


@pytest.mark.parametrize("layout", ["major-k", "major-mn", "col-major"])
def test_device_layouts(stand_in, layout):
    data = noise((2, 50, 70), "float16")
    run("convert", saved(data), "out.bin", "--layout", layout, *ON_GPU)
    assert Path("out.bin").read_bytes() == laid_out(data, layout)


def test_unions_gather_and_scatter(stand_in):
    data, indices = noise((300, 7), "int32") % 3, np.array([250, 3, 17])
    run("convert", saved(data), "u.zarr", "--missing", 0, "--verify", *ON_GPU)
    options = ["--indices", saved(indices, "i.npy"), "--buffer", "levels-last", "--verify", *ON_GPU]
    run("gather", "u.zarr", "halo.bin", *options)
    assert Path("halo.bin").read_bytes() == union_bytes(
        data[indices].T != 0, [None, data[indices].T], 4
    )
    run("scatter", "halo.bin", "same.bin", "--into", "u.zarr", *options)
    run("convert", "same.bin", "back.npy", "--fill-missing", 0, *ON_GPU)
    assert_same(np.load("back.npy"), data)
    assert "is present" in refusal("convert", "u.zarr", "no.npy", "--fill-missing", 2, *ON_GPU)
    assert "[1] is 7" in refusal(
        "union",
        "no.bin",
        "--tags",
        saved(np.uint8([0, 7, 9])),
        "--member=missing",
        "--member=nothing",
        *ON_GPU,
    )


def test_a_device_error_leaves_no_output(stand_in, monkeypatch):
    source = saved(noise((9, 21, 27)))
    for call in range(0, 120, 11):
        monkeypatch.setenv("STAND_IN_FAILING_CALL", str(call))
        assert "the GPU failed" in refusal(
            "convert", source, "out.ome.zarr", "--chunk", "4,8,8", *ON_GPU
        )
        assert os.listdir() == ["in.npy"]


def test_auto_stays_on_the_cpu(stand_in):
    assert run_json("convert", saved(noise((9, 9))), "out.zarr", "--dry-run")["device"] == "cpu"
