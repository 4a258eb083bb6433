"""Prints the seconds that coding ready chunks takes: SRC.tif --chunk S --codec NAME:LEVEL"""

import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product

import imagecodecs
import numpy as np
import tifffile
from layout import THREADS, Layout, Shape, parse_layout
from numcodecs import Blosc, Shuffle
from sources import Array


def stored_chunks(volume: Array, shape: Shape) -> list[Array]:
    chunks = []
    grid = (range(0, length, step) for length, step in zip(volume.shape, shape, strict=True))
    for corner in product(*grid):
        part = volume[tuple(map(slice, corner, np.add(corner, shape)))]
        if part.any():
            chunks.append(np.zeros(shape, volume.dtype))
            chunks[-1][tuple(map(slice, part.shape))] = part
    return chunks


def coding_seconds(chunks: list[Array], encode: Callable[[Array], bytes | bytearray]) -> float:
    def encode_share(first: int) -> None:
        for chunk in chunks[first::THREADS]:
            encode(chunk)

    start = time.perf_counter()
    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(encode_share, range(THREADS)))
    return time.perf_counter() - start


def main(path: str, layout: Layout) -> float:
    chunks = stored_chunks(tifffile.imread(path, key=slice(None)), layout.chunk)
    if layout.codec.startswith("blosc"):
        return coding_seconds(chunks, Blosc(*layout.blosc, Blosc.SHUFFLE).encode)
    shuffled = [Shuffle(chunk.itemsize).encode(chunk) for chunk in chunks]
    level = int(layout.codec.removeprefix("gzip:"))
    return coding_seconds(shuffled, partial(imagecodecs.deflate_encode, level=level))


if __name__ == "__main__":
    options, (source,) = parse_layout(sys.argv[1:])
    print(main(source, options))
