"""Volumes whose planes each have a header and a trailer, and the outputs that hold them."""

from pathlib import Path

import h5py
import numpy as np
import zarr

from support import assert_same, noise, run

FRAMING = ["--dtype", "uint16", "--frame-header", "5", "--frame-trailer", "3"]
VOLUMES = ["--shape", "auto,3,6,7", "--axes", "tzyx", *FRAMING]
PIXELS = noise((4, 3, 6, 7))
HEADERS = noise((4, 3, 5), "uint8", seed=1)
TRAILERS = noise((4, 3, 3), "uint8", seed=2)


def framed(pixels=PIXELS, headers=HEADERS, trailers=TRAILERS):
    planes = np.ascontiguousarray(pixels).reshape(*headers.shape[:-1], -1).view("u1")
    return np.concatenate([headers, planes, trailers], axis=-1).tobytes()


def written(data=None, name="in.raw"):
    Path(name).write_bytes(framed() if data is None else data)
    return name


def stored(output):
    """The image, its headers and its trailers, as zarr-python or h5py reads them."""
    if output.endswith(".h5"):
        with h5py.File(output) as file:
            return [file[name][...] for name in ("data", "frame_headers", "frame_trailers")]
    store = zarr.storage.ZipStore(output) if output.endswith(".ozx") else output
    names = [
        "0" if output.endswith((".ome.zarr", ".ozx")) else "",
        "frame_headers",
        "frame_trailers",
    ]
    return [zarr.open_array(store, path=name, mode="r")[...] for name in names]


def assert_holds(output, change=lambda array: array):
    for found, expected in zip(stored(output), (PIXELS, HEADERS, TRAILERS), strict=True):
        assert_same(found, change(expected))


def convert(kind, output, *options, data=None, **more):
    data = framed() if data is None else data
    source = "-" if kind == "stream" else written(data)
    stdin = data if kind == "stream" else b""
    return run("convert", source, output, "--no-sync", *options, stdin=stdin, **more)
