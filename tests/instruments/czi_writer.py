"""Writes Zeiss CZI files, segment by segment."""

import struct
from dataclasses import dataclass, field
from pathlib import Path

import imagecodecs
import numpy as np

PIXEL_TYPES = {
    **{("uint8", 1): 0, ("uint16", 1): 1, ("float32", 1): 2, ("uint8", 3): 3, ("uint16", 3): 4},
    **{("float32", 3): 8, ("uint8", 4): 9, ("complex64", 1): 10, ("int32", 1): 12},
}
COMPRESSIONS = {"none": 0, "jpeg": 1, "jpeg-xr": 4, "zstd0": 5, "zstd1": 6, "zstd1-hilo": 6}
FILE_HEADER_BYTES = 544


@dataclass
class Subblock:
    """`pixels` has the axes `axes`, and then red, green and blue if it is in colour."""

    pixels: np.ndarray
    start: dict = field(default_factory=dict)
    codec: str = "none"
    size: dict = field(default_factory=dict)  # on the canvas, where that is not the stored one
    axes: str = "YX"
    pyramid: bool = False
    tags: str = ""
    attachment: bytes = b""
    compression: int | None = None  # what the entry says, if not the truth
    part: int = 0

    @property
    def samples(self):
        return self.pixels.shape[-1] if self.pixels.ndim > len(self.axes) else 1

    def entry(self, position):
        stored = dict(zip(self.axes, self.pixels.shape, strict=False))
        names = [*reversed(self.axes), *(name for name in self.start if name not in self.axes)]
        kind = PIXEL_TYPES[self.pixels.dtype.name, self.samples]
        compression = COMPRESSIONS[self.codec] if self.compression is None else self.compression
        fields = [b"DV", kind, position, self.part, compression, 2 * self.pyramid, len(names)]
        entry = struct.pack("<2siqiiB5xi", *fields)
        for name in names:
            length, start = stored.get(name, 1), self.start.get(name, 0)
            entry += struct.pack(
                "<4siifi", name.encode(), start, self.size.get(name, length), 0, length
            )
        return entry

    def data(self):
        if self.codec == "jpeg":
            return bytes(imagecodecs.jpeg8_encode(self.pixels, 90))
        if self.codec == "jpeg-xr":
            return bytes(imagecodecs.jpegxr_encode(np.ascontiguousarray(self.pixels), 1.0))
        blue_first = [2, 1, 0, 3][: self.samples]
        plain = (self.pixels[..., blue_first] if self.samples > 1 else self.pixels).tobytes()
        if self.codec == "zstd1-hilo":
            return b"\3\1\1" + imagecodecs.zstd_encode(plain[::2] + plain[1::2])
        header = b"\3\1\0" if self.codec == "zstd1" else b""
        return plain if self.codec == "none" else header + imagecodecs.zstd_encode(plain)

    def segment(self, position):
        xml = f"<METADATA><Tags>{self.tags}</Tags></METADATA>".encode() if self.tags else b""
        data = self.data()
        head = struct.pack("<iiq", len(xml), len(self.attachment), len(data)) + self.entry(position)
        return segment("ZISRAWSUBBLOCK", head.ljust(256, b"\0") + xml + data + self.attachment)


def segment(name, body):
    padded = body + bytes(-len(body) % 32)
    return struct.pack("<16sqq", name.encode(), len(padded), len(body)) + padded


def planes_of(array, axes, codec="none", **start):
    """A subblock for each plane. `axes` names those before y and x."""
    indices = np.ndindex(array.shape[: len(axes)])
    return [Subblock(array[at], dict(zip(axes, at, strict=True)) | start, codec) for at in indices]


def document(sizes=None, dimensions="", steps=None, display=""):
    """The XML. Steps are in metres."""
    stated = "".join(f"<Size{name}>{size}</Size{name}>" for name, size in (sizes or {}).items())
    distances = "".join(
        f'<Distance Id="{name}"><Value>{step}</Value></Distance>'
        for name, step in (steps or {}).items()
    )
    return (
        f"<ImageDocument><Metadata><Information><Image>{stated}<Dimensions>{dimensions}"
        f"</Dimensions></Image></Information><Scaling><Items>{distances}</Items></Scaling>"
        f"<DisplaySetting><Channels>{display}</Channels></DisplaySetting></Metadata>"
        "</ImageDocument>"
    )


def directory(subblocks, positions):
    entries = (each.entry(at) for each, at in zip(subblocks, positions, strict=True))
    return segment("ZISRAWDIRECTORY", struct.pack("<i124x", len(subblocks)) + b"".join(entries))


def write_czi(path, subblocks, xml=None, attachments=(), lists_first=False, extra=b""):
    """An attachment is a name, a type and its bytes. `extra` goes in after the subblocks."""
    text = (document() if xml is None else xml).encode()
    metadata = segment("ZISRAWMETADATA", struct.pack("<i252x", len(text)) + text)
    list_bytes = len(directory(subblocks, [0] * len(subblocks))) + len(metadata)
    with Path(path).open("wb") as file:
        file.seek(FILE_HEADER_BYTES + list_bytes * lists_first)
        positions, listed = [], b""
        for subblock in subblocks:
            positions.append(file.tell())
            file.write(subblock.segment(file.tell()))
        file.write(extra)
        for name, kind, data in attachments:
            fields = [b"A1", file.tell(), kind.encode(), name.encode()]
            entry = struct.pack("<2s10xq20x8s80s", *fields)
            listed += entry
            head = struct.pack("<q8x", len(data)) + entry
            file.write(segment("ZISRAWATTACH", head.ljust(256, b"\0") + data))
        attachments_at = file.tell() if attachments else 0
        if attachments:
            file.write(segment("ZISRAWATTDIR", struct.pack("<i252x", len(attachments)) + listed))
        metadata_at = FILE_HEADER_BYTES if lists_first else file.tell()
        file.seek(metadata_at)
        file.write(metadata + directory(subblocks, positions))
        places = [metadata_at + len(metadata), metadata_at, 0, attachments_at]
        file.seek(0)
        file.write(segment("ZISRAWFILE", struct.pack("<ii40xiqqiq432x", 1, 0, 0, *places)))
    return path
