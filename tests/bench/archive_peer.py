"""What a facility writes in place of `dicer archive`: FOLDER OUTPUT [dicer's --codec]

Two processes convert each TIFF with tensorstore, read it back and hash it. Nothing is synced.
"""

import hashlib
import io
import multiprocessing
import sys
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import tensorstore
import tifffile
from layout import THREADS, Layout, parse_layout
from libraries import blosc_codec, key_value_store

api: Any = tensorstore


@cache
def context() -> Any:
    return api.Context({"file_io_sync": False})


def archive(output: str, layout: Layout, path: Path) -> str:
    """Returns the file's line of SHA256SUMS."""
    original = path.read_bytes()
    image = tifffile.imread(io.BytesIO(original))
    little_endian = {"name": "bytes", "configuration": {"endian": "little"}}
    metadata = {
        "shape": image.shape,
        "data_type": image.dtype.name,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": image.shape}},
        "codecs": [little_endian, *blosc_codec(layout, image.dtype)],
    }
    kvstore = key_value_store(f"{output}/{path.stem}.zarr")
    spec = {"driver": "zarr3", "kvstore": kvstore, "metadata": metadata}
    array = api.open(spec, create=True, context=context()).result()
    array.write(image).result()
    if not np.array_equal(array.read().result(), image):  # the context has no cache
        raise ValueError(f"{path} reads back differently")
    return f"{hashlib.sha256(original).hexdigest()}  {path.name}\n"


if __name__ == "__main__":
    options, (folder, vault) = parse_layout(sys.argv[1:])
    with multiprocessing.get_context("fork").Pool(THREADS) as pool:
        lines = pool.map(partial(archive, vault, options), sorted(Path(folder).iterdir()))
    Path(vault, "SHA256SUMS").write_text("".join(lines))
