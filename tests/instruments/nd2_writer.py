"""Writes Nikon ND2 files, a frame at a time, in the order of chunks that NIS-Elements uses."""

import itertools
import struct
import zlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO
from xml.sax.saxutils import quoteattr

import numpy as np
from numpy.typing import NDArray

Record = dict[str, Any]

MAP_NAME = b"ND2 FILEMAP SIGNATURE NAME 0001!"
MAP_END = b"ND2 CHUNK MAP SIGNATURE 0000001!"


def time_loop(count: int, period_ms: float = 0.0) -> Record:
    settings = {"uiCount": count, "dStart": 0.0, "dPeriod": period_ms, "dDuration": 0.0}
    return {"eType": 1, "uLoopPars": settings}


def phases_loop(phases: Sequence[tuple[int, float]], ticked: Sequence[int]) -> Record:
    """Each phase is a count and a period."""
    periods = [time_loop(*phase)["uLoopPars"] for phase in phases]
    count = sum(phase[0] for phase in phases)
    settings = {"uiCount": count, "pPeriod": periods, "pPeriodValid": bytes(ticked)}
    return {"eType": 8, "uLoopPars": settings}


def z_loop(count: int, step: float, **more: Any) -> Record:
    settings = {"uiCount": count, "dZLow": 0.0, "dZHigh": step * (count - 1), "dZStep": step}
    return {"eType": 4, "uLoopPars": settings | {"iType": 0} | more}


def position_loop(
    points: Sequence[tuple[str, float, float, float]], ticked: Sequence[int] = ()
) -> Record:
    """Each point is a name, and x, y and z in micrometers."""
    listed = [{"dPosName": name, "dPosX": x, "dPosY": y, "dPosZ": z} for name, x, y, z in points]
    loop = {"eType": 2, "uLoopPars": {"uiCount": len(points), "bUseZ": True, "Points": listed}}
    return loop | ({"pItemValid": bytes(ticked)} if ticked else {})


def spectral_loop(count: int) -> Record:
    return {"eType": 6, "uLoopPars": {"pPlanes": {"uiCount": count}}}


def binary_record(name: str, value: Any) -> bytes:
    """As version 3 has it. The items of a list have empty names."""

    def head(kind: int) -> bytes:
        return bytes([kind, len(name) + 1]) + f"{name}\0".encode("utf-16-le")

    if isinstance(value, dict | list):
        pairs = value.items() if isinstance(value, dict) else [("", item) for item in value]
        items = [binary_record(*pair) for pair in pairs]
        starts = list(itertools.accumulate(map(len, items), initial=len(head(11)) + 12))
        index = struct.pack(f"<{len(items)}Q", *starts[:-1])
        return head(11) + struct.pack("<IQ", len(items), starts[-1]) + b"".join(items) + index
    if isinstance(value, str):
        return head(8) + f"{value}\0".encode("utf-16-le")
    if isinstance(value, bytes):
        return head(9) + struct.pack("<Q", len(value)) + value
    kind, code = {bool: (1, "?"), int: (3, "I"), float: (6, "d")}[type(value)]
    return head(kind) + struct.pack(f"<{code}", value)


def xml_record(name: str, value: Any) -> str:
    """As version 2 has it."""
    if name == "uLoopPars":
        if "Points" in value:
            keys = ("dPosX", "dPosY", "dPosZ")
            lists = {k: {f"_{n:02}": p[k] for n, p in enumerate(value["Points"])} for k in keys}
            value = {key: item for key, item in value.items() if key != "Points"} | lists
        value = [value]
    if isinstance(value, bytes):
        value = {f"_{n:02}": bool(flag) for n, flag in enumerate(value)}
    if isinstance(value, dict | list):
        pairs = value.items() if isinstance(value, dict) else [("no_name", item) for item in value]
        items = "".join(xml_record(*pair) for pair in pairs)
        return f'<{name} runtype="CLxListVariant">{items}</{name}>'
    kind = {bool: "bool", int: "lx_uint32", float: "double", str: "CLxStringW"}[type(value)]
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return f'<{name} runtype="{kind}" value={quoteattr(text)}/>'


class ChunkWriter:
    def __init__(self, file: BinaryIO, version: int, deflates_records: bool, page: int) -> None:
        self.file, self.version, self.page = file, version, page
        self.deflates_records = deflates_records
        self.map: dict[bytes, tuple[int, int]] = {}
        self.write(b"ND2 FILE SIGNATURE CHUNK NAME01!", f"Ver{version}.0".encode().ljust(64, b"\0"))

    def write(self, name: bytes, *parts: bytes, name_bytes: int = 32) -> None:
        self.file.write(struct.pack("<IIQ", 0x0ABECEDA, name_bytes, sum(map(len, parts))))
        self.file.writelines([name.ljust(name_bytes, b"\0"), *parts])

    def next_page(self) -> int:
        self.file.write(bytes(-self.file.tell() % self.page))
        return self.file.tell()

    def add(self, name: str, *parts: bytes, name_bytes: int = 0) -> None:
        self.map[name.encode()] = (self.next_page(), sum(map(len, parts)))
        self.write(name.encode(), *parts, name_bytes=name_bytes or len(name) + 20)

    def add_record(self, name: str, root: str, record: Record) -> None:
        """`name` has {} where version 3 has LV."""
        if self.version == 2:
            xml = f'<variant version="1.0">{xml_record("no_name", record)}</variant>'
            self.add(name.format(""), f'<?xml version="1.0" encoding="UTF-8"?>{xml}'.encode())
            return
        data = binary_record(root, record)
        if self.deflates_records:
            data = b"L\0" + bytes(10) + zlib.compress(data)
        self.add(name.format("LV"), data)

    def finish(self) -> None:
        entries = [name + struct.pack("<2Q", *place) for name, place in self.map.items()]
        self.write(MAP_NAME, *entries, MAP_END, struct.pack("<Q", self.next_page()))


def picture_metadata(
    frame: NDArray[Any],
    channels: Sequence[str],
    colours: Sequence[str],
    pixel_size: float,
    stage: tuple[float, float, float],
) -> Record:
    height, width, components = frame.shape
    empty = {"m_ExcitationSpectrum": {"uiCount": 0}, "m_EmissionSpectrum": {"uiCount": 0}}
    planes = {
        f"a{n}": {
            "uiCompCount": components // len(channels),
            "uiSampleIndex": 0,
            "uiModalityMask": 257,
            "pFluorescentProbe": empty,
            "uiColor": int.from_bytes(bytes.fromhex(colours[n] if colours else "FFFFFF"), "little"),
            "sDescription": name,
        }
        for n, name in enumerate(channels)
    }
    camera = {
        "fmtDesc": {"dBinningX": 2.0, "dBinningY": 2.0, "uiBpc": 8 * frame.itemsize},
        "rectSensorUser": {"left": 8, "top": 4, "right": 8 + 2 * width, "bottom": 4 + 2 * height},
    }
    return {
        "dTimeAbsolute": 2460000.5,
        **dict(zip(("dXPos", "dYPos", "dZPos"), stage, strict=True)),
        "sPicturePlanes": {
            "uiCount": len(channels),
            "uiCompCount": components,
            "sPlaneNew": planes,
            "sSampleSetting": {"a0": {"pCameraSetting": {"FormatQuality": camera}}},
        },
        "dCalibration": pixel_size or 1.0,
        "bCalibrated": pixel_size > 0,
    }


def write_nd2(
    path: str | Path,
    frames: Iterable[NDArray[Any]],
    loops: Sequence[Record] = (),
    *,
    channels: Sequence[str] = (),
    colours: Sequence[str] = (),
    pixel_size: float = 0.5,
    stage: tuple[float, float, float] = (0.0, 0.0, 0.0),
    frame_ms: float = 0.0,
    version: int = 3,
    compressed: bool = False,
    name_bytes: int = 4072,
    page: int = 4096,
    absent: Sequence[int] = (),
    attributes: Mapping[str, Any] | None = None,
    chunks: Mapping[str, bytes] | None = None,
    ends_after: str = "map",
) -> str:
    """Frames are y, x or y, x, component, as they are stored, and loops are outermost first.

    One channel over three components is colour. A crash `ends_after` the "frames" or the
    "attributes".
    """
    planes = (np.atleast_3d(frame) for frame in frames)
    first = next(planes)
    height, width, components = first.shape
    pitch = -(-first[0].nbytes // 4) * 4
    experiment: Record = {}
    for loop in reversed(loops):
        experiment = loop | ({"ppNextLevelEx": [experiment]} if experiment else {})
    names = channels or [f"Channel {n}" for n in range(components)]
    with open(path, "wb") as file:
        out = ChunkWriter(file, version, compressed, page)
        if experiment:
            out.add_record("ImageMetadata{}!", "SLxExperiment", experiment)
        picture = picture_metadata(first, names, colours, pixel_size, stage)
        out.add_record("ImageMetadataSeq{}|0!", "SLxPictureMetadata", picture)
        times = []
        for number, frame in enumerate(itertools.chain([first], planes)):
            rows = np.ascontiguousarray(frame).view("u1").reshape(height, -1)
            data = np.pad(rows, ((0, 0), (0, pitch - rows.shape[1]))).tobytes()
            times.append(struct.pack("<d", number * frame_ms))
            if number not in absent:
                data = zlib.compress(data, 1) if compressed else data
                out.add(f"ImageDataSeq|{number}!", times[-1], data, name_bytes=name_bytes)
        if ends_after == "frames":
            return str(path)
        for name, data in {"CustomData|AcqTimesCache!": b"".join(times), **(chunks or {})}.items():
            out.add(name, data)
        layout = {
            "uiWidth": width,
            "uiWidthBytes": pitch,
            "uiHeight": height,
            "uiComp": components,
            "uiBpcInMemory": 8 * first.itemsize,
            "uiBpcSignificant": 8 * first.itemsize,
            "uiSequenceCount": len(times),
            "eCompression": 0 if compressed else 2,
            "ePixelType": 2 if first.dtype.kind == "f" else 1,
        }
        out.add_record("ImageAttributes{}!", "SLxImageAttributes", {**layout, **(attributes or {})})
        if ends_after == "map":
            out.finish()
    return str(path)
