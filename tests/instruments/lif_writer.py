"""Writes Leica LIF files, a plane at a time."""

import itertools
import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.sax.saxutils import quoteattr

import numpy as np
from numpy.typing import DTypeLike, NDArray

# e and w are the emission and excitation wavelengths, r a rotation and m the tiles.
DIMENSION_IDS = {"x": 1, "y": 2, "z": 3, "t": 4, "e": 5, "r": 6, "w": 9, "m": 10}


@dataclass
class Image:
    """`sizes` has the axes as they are stored, slowest first; c is the channels, s is B, G, R.

    The `planes` are written one after another, whatever their shape. Steps and positions are in
    meters and seconds.
    """

    name: str
    sizes: Mapping[str, int]
    dtype: DTypeLike
    planes: Iterable[NDArray[Any]]
    steps: Mapping[str, float] = field(default_factory=dict)
    origins: Mapping[str, float] = field(default_factory=dict)
    luts: Sequence[str] = ("Green", "Red", "Blue", "Gray")
    dyes: Sequence[str] = ()
    tiles: Sequence[tuple[float, float]] = ()
    bits: int = 0  # that are significant
    row_padding: int = 0  # bytes, which the planes include
    block_bytes: int | None = None  # if the run stopped early
    attachments: str = ""

    def strides(self) -> tuple[dict[str, int], int]:
        """And the size of the whole."""
        strides, size = {}, np.dtype(self.dtype).itemsize
        for axis in reversed(list(self.sizes)):
            strides[axis] = size
            size = size * self.sizes[axis] + (self.row_padding if axis == "x" else 0)
        return strides, size if self.block_bytes is None else self.block_bytes


@dataclass
class Folder:
    name: str
    children: Sequence["Image | Folder"] = ()
    data: str = "<Collection/>"
    block: bytes = b""


def tag(name: str, inner: str = "", /, **attributes: object) -> str:
    listed = "".join(f" {key}={quoteattr(str(value))}" for key, value in attributes.items())
    return f"<{name}{listed}>{inner}</{name}>"


def channels_xml(image: Image) -> Iterator[str]:
    strides, dtype = image.strides()[0], np.dtype(image.dtype)
    for c, s in np.ndindex(image.sizes.get("c", 1), image.sizes.get("s", 1)):
        is_colour = "s" in image.sizes
        dye = tag("Key", "DyeName") + tag("Value", image.dyes[c]) if image.dyes else ""
        yield tag(
            "ChannelDescription",
            dye and tag("ChannelProperty", dye),
            DataType=int(dtype.kind == "f"),
            ChannelTag=3 - s if is_colour else 0,
            Resolution=image.bits or 8 * dtype.itemsize,
            NameOfMeasuredQuantity="",
            Min=0,
            Max=2 ** (image.bits or 8 * dtype.itemsize) - 1,
            Unit="",
            LUTName=("Blue", "Green", "Red")[s] if is_colour else image.luts[c % len(image.luts)],
            IsLUTInverted=0,
            BytesInc=c * strides.get("c", 0) + s * strides.get("s", 0),
            BitInc=0,
        )


def image_xml(image: Image) -> str:
    dimensions = [
        tag(
            "DimensionDescription",
            DimID=DIMENSION_IDS[axis],
            NumberOfElements=image.sizes[axis],
            Origin=f"{image.origins.get(axis, 0):e}",
            Length=f"{image.steps.get(axis, 0) * (image.sizes[axis] - 1):e}",
            Unit={"t": "s", "m": "", "r": ""}.get(axis, "m"),
            BitInc=0,
            BytesInc=stride,
        )
        for axis, stride in image.strides()[0].items()
        if axis in DIMENSION_IDS
    ]
    layout = tag("Channels", "".join(channels_xml(image))) + tag("Dimensions", "".join(dimensions))
    tiles = "".join(
        tag("Tile", FieldX=n, FieldY=0, PosX=x, PosY=y) for n, (x, y) in enumerate(image.tiles)
    )
    scan = tiles and tag("Attachment", tiles, Name="TileScanInfo", FlipX=0, FlipY=0, SwapXY=0)
    return tag("Image", tag("ImageDescription", layout) + scan + image.attachments)


def write_lif(
    path: str | Path,
    elements: Sequence[Image | Folder],
    *,
    version: int = 2,
    blocks_reversed: bool = False,
) -> str:
    blocks: list[tuple[str, int, Iterable[bytes]]] = []
    numbers = itertools.count(10)

    def element_xml(element: Image | Folder) -> str:
        block_id = f"MemBlock_{next(numbers)}"
        if isinstance(element, Image):
            data, children, size = image_xml(element), "", element.strides()[1]
            blocks.append((block_id, size, (plane.tobytes() for plane in element.planes)))
        else:
            data, size = element.data, len(element.block)
            blocks.append((block_id, size, [element.block]))
            children = "".join(map(element_xml, element.children))
        memory = tag("Memory", Size=size, MemoryBlockID=block_id)
        inner = tag("Data", data) + memory + tag("Children", children)
        return tag("Element", inner, Name=element.name, Visibility=1, UniqueID=block_id)

    def counted(text: str) -> bytes:
        units = text.encode("utf-16-le")
        return b"*" + struct.pack("<I", len(units) // 2) + units

    def block_header(fields: bytes) -> bytes:
        return struct.pack("<2I", 0x70, len(fields)) + fields

    root = element_xml(Folder("Project", elements, tag("Experiment", Path="")))
    with open(path, "wb") as file:
        file.write(block_header(counted(tag("LMSDataContainerHeader", root, Version=version))))
        for block_id, size, parts in reversed(blocks) if blocks_reversed else blocks:
            length = struct.pack("<Q" if version == 2 else "<I", size)
            file.write(block_header(b"*" + length + counted(block_id)))
            file.writelines(parts)
    return str(path)
