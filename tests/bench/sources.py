"""How the Python peers read their inputs. Imports are late, so that each pays only for its own."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from layout import THREADS, Shape
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Source:
    shape: Shape
    dtype: np.dtype[Any]
    read: Callable[[slice], Array]  # along the first axis

    def slabs(self, depth: int) -> Iterator[tuple[slice, Array]]:
        """Reads the next slab while the caller works on this one."""
        length = self.shape[0]
        spans = [slice(z, min(length, z + depth)) for z in range(0, length, depth)]
        slab = self.read(spans[0])
        with ThreadPoolExecutor(1) as pool:
            for span, following in pairwise(spans):
                ahead = pool.submit(self.read, following)
                yield span, slab
                slab = ahead.result()
        yield spans[-1], slab


def far_file(url: str) -> Any:
    """Of fsspec's caches, this one fetches the next block while the last is read."""
    import fsspec

    return fsspec.open(url, block_size=8 << 20, cache_type="background").open()


def open_tiff(path: str) -> Source:
    import tifffile

    tiff = tifffile.TiffFile(far_file(path) if path.startswith("http://") else path)
    page: Any = tiff.pages.first
    if len(tiff.pages) == 1:
        return Source(page.shape, page.dtype, lambda rows: page.asarray()[rows])
    return Source(
        (len(tiff.pages), *page.shape),
        page.dtype,
        lambda span: tiff.asarray(key=span, maxworkers=THREADS).reshape(-1, *page.shape),
    )


def open_hdf5(path: str) -> Source:
    import h5py

    data = h5py.File(path)["data"]
    return Source(data.shape, data.dtype, data.__getitem__)


def stdin_frames(shape: Shape, dtype: str) -> Iterator[Array]:
    """Each frame overwrites the last."""
    frame = np.empty(shape, dtype)
    stream: Any = sys.stdin.buffer
    while stream.readinto(frame):
        yield frame
