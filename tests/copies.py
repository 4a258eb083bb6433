"""What the tests of --codec copy share: the stored chunks of each format, found without dicer."""

import json
from pathlib import Path

import h5py
import numpy as np
import tensorstore
import zarr

from support import assert_same, little_endian, refusal, run

COPY = ["--codec", "copy", "--no-sync"]
V2 = ["--ngff", "0.4"]


def copy(source, output, *options):
    """Returns what it said."""
    return run("convert", source, output, *COPY, "--verify", *options).stderr


def refused_copy(source, output, *options):
    message = refusal("convert", source, output, *COPY, *options)
    assert not Path(output).exists() and not Path(f"{output}.partial").exists()
    return message


def check_zarr(path, expected):
    """zarr-python and tensorstore both read `expected`, in either version."""
    driver = "zarr3" if (Path(path) / "zarr.json").exists() else "zarr"
    spec = {"driver": driver, "kvstore": {"driver": "file", "path": str(Path(path).resolve())}}
    assert_same(little_endian(zarr.open_array(path, mode="r")[...]), expected)
    assert_same(tensorstore.open(spec).result().read().result(), expected)


def zarr_chunks(path):
    """Each stored chunk by its position, less any crc32c at its end."""
    path, array = Path(path), zarr.open_array(path, mode="r")
    codecs = [{"name": ""}]
    if array.metadata.zarr_format == 3:
        codecs = json.loads((path / "zarr.json").read_text())["codecs"]
    codecs = codecs[0]["configuration"]["codecs"] if array.shards else codecs
    end = -4 if codecs[-1]["name"] == "crc32c" else None
    file_shape = array.shards or array.chunks
    per_file = np.array(file_shape) // array.chunks
    chunks = {}
    for place in np.ndindex(*-(-np.array(array.shape) // file_shape)):
        file = path / array.metadata.encode_chunk_key(place)
        if not file.exists():
            continue
        stored = file.read_bytes()
        index = [(0, len(stored))]
        if array.shards:
            index = np.frombuffer(stored[-16 * per_file.prod() - 4 : -4], "<i8").reshape(-1, 2)
        for inner, (at, size) in zip(np.ndindex(*per_file), index, strict=True):
            if at >= 0:
                chunks[tuple((per_file * place + inner).tolist())] = stored[at : at + size][:end]
    return chunks


def hdf5_chunks(path, name="data"):
    """The same, less any Fletcher-32."""
    with h5py.File(path) as file:
        data = file[name]
        corners = [data.id.get_chunk_info(n).chunk_offset for n in range(data.id.get_num_chunks())]
        end = -4 if data.fletcher32 else None
        return {
            tuple(np.floor_divide(at, data.chunks).tolist()): data.id.read_direct_chunk(at)[1][:end]
            for at in corners
        }
