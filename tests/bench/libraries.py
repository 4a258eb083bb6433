"""Each Zarr library's way to read and write. Imports are late, so each pays only for its own."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from layout import THREADS, Layout, Shape
from sources import Array, Source

Region = tuple[slice, ...]
Write = Callable[[Region, Array], object]


def blosc_codec(layout: Layout, dtype: np.dtype[Any]) -> list[dict[str, Any]]:
    if layout.codec == "none":
        return []
    name, level = layout.blosc
    settings = {"cname": name, "clevel": level, "shuffle": "shuffle", "blocksize": 0}
    return [{"name": "blosc", "configuration": settings | {"typesize": dtype.itemsize}}]


def key_value_store(path: str) -> Any:
    if path.startswith("http://"):
        return {"driver": "http", "base_url": f"{path}/"}
    if not path.startswith("s3://"):
        return {"driver": "file", "path": f"{os.path.abspath(path)}/"}
    bucket, prefix = path.removeprefix("s3://").split("/", 1)
    return {
        "driver": "s3",
        "bucket": bucket,
        "path": f"{prefix}/",
        "endpoint": os.environ["AWS_ENDPOINT_URL"],
        "aws_region": os.environ["AWS_REGION"],
        "aws_credentials": {"type": "environment"},
        "use_conditional_write": True,  # otherwise it retries for ever against SeaweedFS
    }


class Tensorstore:
    def __init__(self) -> None:
        import tensorstore

        limit = {"limit": THREADS}
        self.api: Any = tensorstore
        self.context = self.api.Context(
            {"data_copy_concurrency": limit, "file_io_concurrency": limit}
        )

    def open(self, path: str) -> Source:
        spec = {"driver": "zarr3", "kvstore": key_value_store(path)}
        array = self.api.open(spec, context=self.context).result()
        return Source(array.shape, array.dtype.numpy_dtype, lambda z: array[z].read().result())

    def create(self, path: str, shape: Shape, dtype: np.dtype[Any], layout: Layout) -> Write:
        little_endian = {"name": "bytes", "configuration": {"endian": "little"}}
        codecs = [little_endian, *blosc_codec(layout, dtype), {"name": "crc32c"}]
        sharding = {"chunk_shape": layout.chunk, "codecs": codecs}
        metadata = {
            "shape": shape,
            "data_type": dtype.name,
            "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": layout.shard}},
            "codecs": [{"name": "sharding_indexed", "configuration": sharding}],
        }
        spec = {"driver": "zarr3", "kvstore": key_value_store(path), "metadata": metadata}
        array = self.api.open(spec, create=True, context=self.context).result()
        no_copy = {"can_reference_source_data_indefinitely": True}
        return lambda region, data: array[region].write(data, **no_copy).result()

    def halve(self, data: Array) -> Array:
        held = self.api.array(data, context=self.context, copy=False, write=False)
        return np.asarray(self.api.downsample(held, [2] * data.ndim, "mean").read().result())


@dataclass
class ZarrPython:
    pipeline: dict[str, object]

    def __post_init__(self) -> None:
        import zarr

        self.api: Any = zarr
        settings = {f"codec_pipeline.{name}": value for name, value in self.pipeline.items()}
        zarr.config.set({"threading.max_workers": THREADS, **settings})

    def open(self, path: str) -> Source:
        array = self.api.open_array(path, mode="r")
        return Source(array.shape, array.dtype, array.__getitem__)

    def create(self, path: str, shape: Shape, dtype: np.dtype[Any], layout: Layout) -> Write:
        codecs = [*blosc_codec(layout, dtype), {"name": "crc32c"}]
        grid = {"chunks": layout.chunk, "shards": layout.shard}
        array = self.api.create_array(path, shape=shape, dtype=dtype, compressors=codecs, **grid)
        return lambda region, data: array.__setitem__(region, data)

    def halve(self, data: Array) -> Array:
        """Zarr has no downsampling, so numpy does it."""
        total = np.zeros([(length + 1) // 2 for length in data.shape], np.float32)
        for starts in product((0, 1), repeat=data.ndim):
            corner = data[tuple(slice(start, None, 2) for start in starts)]
            total[tuple(map(slice, corner.shape))] += corner
        for axis in np.flatnonzero(np.array(data.shape) % 2):
            np.moveaxis(total, axis, 0)[-1] *= 2
        total /= 2**data.ndim
        return np.rint(total, out=total).astype(data.dtype)


ARRAY_LIBRARIES: dict[str, Callable[[], Tensorstore | ZarrPython]] = {
    "tensorstore": Tensorstore,
    "zarr-python": lambda: ZarrPython(
        {"path": "zarr.core.codec_pipeline.FusedCodecPipeline", "max_workers": THREADS}
    ),
    "zarrs": lambda: ZarrPython({"path": "zarrs.ZarrsCodecPipeline", "strict": True}),
}


def write_with_acquire(
    frames: Iterable[Array], path: str, shape: Shape, dtype: np.dtype[Any], layout: Layout
) -> None:
    import acquire_zarr as acquire

    extents = zip(layout.axes, shape, layout.chunk, layout.chunks_per_shard, strict=True)
    dimensions = [
        acquire.Dimension(
            name=name,
            kind=acquire.DimensionType.TIME if name == "t" else acquire.DimensionType.SPACE,
            array_size_px=length,
            chunk_size_px=chunk,
            shard_size_chunks=count,
        )
        for name, length, chunk, count in extents
    ]
    array = acquire.ArraySettings(dimensions=dimensions, data_type=dtype)
    if layout.codec != "none":
        name, level = layout.blosc
        codec = getattr(acquire.CompressionCodec, f"BLOSC_{name.upper()}")
        array.compression = acquire.CompressionSettings(
            compressor=acquire.Compressor.BLOSC1, codec=codec, level=level, shuffle=1
        )
    if layout.levels > 1:
        array.downsampling_method = acquire.DownsamplingMethod.MEAN
        array.max_levels = layout.levels - 1
    stream = acquire.ZarrStream(
        acquire.StreamSettings(store_path=path, arrays=[array], max_threads=THREADS)
    )
    for frame in frames:
        stream.append(frame)
    stream.close()


def write_with_ngff(data: Array, path: str, layout: Layout) -> None:
    import dask
    import ngff_zarr

    api: Any = ngff_zarr
    dask.config.set(num_workers=THREADS)
    pyramid = api.to_multiscales(
        api.to_ngff_image(data, dims=list(layout.stored_axes)),
        scale_factors=[2**level for level in range(1, layout.levels)],
        method=api.Methods.DASK_BIN_SHRINK,
        chunks=layout.chunk,
        cache=False,
    )
    codecs = blosc_codec(layout, data.dtype)
    api.to_ome_zarr(path, pyramid, chunks_per_shard=layout.chunks_per_shard, compressors=codecs)
