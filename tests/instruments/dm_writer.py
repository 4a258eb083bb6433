"""Writes Gatan DM3 and DM4 files. A dict or a list is a group, and a tuple is a struct."""

import struct
from pathlib import Path

import numpy as np

TYPE_WORDS = {"i2": 2, "i4": 3, "u2": 4, "u4": 5, "f4": 6, "f8": 7, "b1": 8, "i1": 9, "u1": 10}
TYPE_WORDS |= {"i8": 11, "u8": 12}
DATA_TYPES = {"i2": 1, "f4": 2, "c8": 3, "u1": 6, "i4": 7, "i1": 9, "u2": 10, "u4": 11, "f8": 12}
DATA_TYPES |= {"c16": 13, "b1": 14, "i8": 39, "u8": 40}
COLOUR = 23


def image(data, steps=(), *, name="image", data_type=None, brightness=(1, 0), tags=None):
    """`steps` has a scale, a unit and an origin for each axis, the fastest first."""

    def calibration(scale, unit="", origin=0):
        return {"Origin": np.float32(origin), "Scale": np.float32(scale), "Units": unit}

    return {
        "ImageData": {
            "Calibrations": {
                "Brightness": calibration(brightness[0], "", brightness[1]),
                "Dimension": [calibration(*step) for step in steps or [(1,)] * data.ndim],
            },
            "Data": data,
            "DataType": np.uint32(data_type or DATA_TYPES[data.dtype.str[1:]]),
            "Dimensions": [np.uint32(length) for length in reversed(data.shape)],
        },
        "ImageTags": tags or {},
        "Name": name,
    }


def write_dm(path, images, *, version=4, order="<", thumbnail_at=0):
    def words(*numbers):
        return struct.pack(f">{len(numbers)}{'I' if version == 3 else 'Q'}", *numbers)

    def stored(array):
        return np.asarray(array).astype(array.dtype.newbyteorder(order)).tobytes()

    def struct_type(fields):
        return [15, 0, len(fields), *(w for f in fields for w in (0, TYPE_WORDS[f.dtype.str[1:]]))]

    def value(item):
        if isinstance(item, str):
            item = np.frombuffer(item.encode("utf-16-le"), "<u2")
        if isinstance(item, tuple):
            return struct_type(item), b"".join(map(stored, item))
        if item.dtype.kind == "c":
            return [20, *struct_type([item.real, item.imag]), item.size], stored(item)
        word = TYPE_WORDS[item.dtype.str[1:]]
        return [20, word, item.size] if item.ndim else [word], stored(item)

    def entry(name, item):
        if isinstance(item, dict | list):
            kind, body = 20, group(item)
        else:
            type_words, data = value(item)
            kind, body = 21, b"%%%%" + words(len(type_words), *type_words) + data
        size = words(len(body)) if version == 4 else b""
        return struct.pack(">BH", kind, len(name)) + name.encode("latin-1") + size + body

    def group(items):
        pairs = items.items() if isinstance(items, dict) else [("", item) for item in items]
        flags = bytes([isinstance(items, dict), 0])
        return flags + words(len(items)) + b"".join(entry(*pair) for pair in pairs)

    listed = list(images)
    listed.insert(thumbnail_at, image(np.full((12, 16), 0x808080, "i4"), data_type=COLOUR))
    root = group({"ImageList": listed, "Thumbnails": [{"ImageIndex": np.uint32(thumbnail_at)}]})
    header = struct.pack(">I", version) + words(len(root)) + struct.pack(">I", order == "<")
    Path(path).write_bytes(header + root + bytes(8))
    return str(path)
