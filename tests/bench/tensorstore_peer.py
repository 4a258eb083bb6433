"""TIFF to sharded Zarr with tifffile and tensorstore: SRC DST LEVELS THREADS [verify]

It reads one shard-deep slab at a time, which is faster and smaller than the whole stack, and
makes the coarser levels from that slab while it is in memory.
"""

import sys
from typing import Any

import numpy as np
import tensorstore
import tifffile

CHUNK, SHARD = [64, 64, 64], [64, 512, 512]


def create(path: str, shape: list[int], context: Any) -> Any:
    little_endian = {"name": "bytes", "configuration": {"endian": "little"}}
    blosc = {"cname": "zstd", "clevel": 1, "shuffle": "shuffle", "typesize": 2}
    codecs = [little_endian, {"name": "blosc", "configuration": blosc}, {"name": "crc32c"}]
    sharding = {"chunk_shape": CHUNK, "codecs": codecs}
    metadata = {
        "shape": shape,
        "data_type": "uint16",
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": SHARD}},
        "codecs": [{"name": "sharding_indexed", "configuration": sharding}],
    }
    spec = {"driver": "zarr3", "kvstore": f"file://{path}", "metadata": metadata}
    return tensorstore.open(spec, create=True, context=context).result()


def halved(data: Any, context: Any) -> Any:
    held = tensorstore.array(data, context=context, copy=False, write=False)
    return tensorstore.downsample(held, [2, 2, 2], "mean").read().result()


def main(source: str, output: str, levels: int, threads: int, verify: bool) -> None:
    limit = {"limit": threads}
    context = tensorstore.Context({"data_copy_concurrency": limit, "file_io_concurrency": limit})
    tiff = tifffile.TiffFile(source)
    depth = len(tiff.pages)
    slabs = [range(z, min(depth, z + SHARD[0])) for z in range(0, depth, SHARD[0])]
    full = create(f"{output}/0", [depth, *tiff.pages.first.shape], context)
    halves = []
    for slab in slabs:
        data = tiff.asarray(key=slab)
        full[slab.start : slab.stop].write(
            data, can_reference_source_data_indefinitely=True
        ).result()
        if levels > 1:
            halves.append(halved(data, context))
        del data
    level: Any = np.concatenate(halves) if halves else None
    for number in range(1, levels):
        level = level if number == 1 else halved(level, context)
        create(f"{output}/{number}", list(level.shape), context).write(level).result()
    for slab in slabs if verify else []:
        if not np.array_equal(full[slab.start : slab.stop].read().result(), tiff.asarray(key=slab)):
            sys.exit("the output differs")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4]), len(sys.argv) > 5)
