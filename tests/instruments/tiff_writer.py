"""Small files in the TIFF dialects that tifffile reads, and will not write."""

import io
import json
import struct
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile
from PIL import Image

WRAP = 2**32
TYPES = {"B": 1, "s": 2, "H": 3, "I": 4, "2I": 5, "i": 9, "f": 11}


class Layout:
    """A little-endian classic TIFF, piece by piece. With `wide`, it has NDPI's pointers."""

    def __init__(self, wide=False):
        self.wide, self.pieces, self.end = wide, {0: b"II*\0"}, 12 if wide else 8
        self.link = 4

    def put(self, data):
        start = self.end + self.end % 2
        self.pieces[start], self.end = bytes(data), start + len(data)
        return start

    def page(self, tags):
        """Each tag is a kind and its values, or a kind, a count and an offset."""
        entries, high = b"", b""
        for code, (kind, *rest) in sorted(tags.items()):
            if len(rest) == 2:
                count, field = rest
            elif kind == "I" and len(rest[0]) == 1:
                count, field = 1, rest[0][0]
            else:
                is_bytes = kind in "Bs"
                data = rest[0] if is_bytes else struct.pack(f"<{len(rest[0])}{kind[-1]}", *rest[0])
                count = len(data) // struct.calcsize(kind)
                field = self.put(data) if len(data) > 4 else int.from_bytes(data, "little")
            entries += struct.pack("<HHII", code, TYPES[kind], count, field % WRAP)
            high += struct.pack("<I", field // WRAP)
        start = self.put(struct.pack("<H", len(tags)) + entries)
        self.pieces[self.link] = start.to_bytes(8 if self.wide else 4, "little")
        self.link = self.put(bytes(8 if self.wide else 4))
        self.put(high if self.wide else b"")

    def save(self, name):
        with open(name, "wb") as file:
            for offset, data in sorted(self.pieces.items()):
                file.seek(offset)
                file.write(data)
        return name


def plane_tags(plane, offsets, counts, samples=1):
    return {
        256: ("I", [plane.shape[1]]),
        257: ("I", [plane.shape[0]]),
        258: ("H", [8 * plane.itemsize] * samples),
        259: ("H", [1]),
        262: ("H", [1]),
        273: ("I", offsets),
        277: ("H", [samples]),
        279: ("I", counts),
    }


def lsm_record(layout, data, scan_type):
    positions, times, depth, channels, height, width = data.shape
    if scan_type == 1:
        depth, height = height, 1
    names = b"".join(struct.pack("<I", 4) + b"Ch%d\0" % c for c in range(channels))
    colours = bytes([255, 0, 0, 0, 0, 128, 255, 0, 1, 2, 3, 0])[: 4 * channels]
    sizes = (40 + len(colours + names), channels, channels, 40, 40 + len(colours))
    record = bytearray(464)
    extents = (width, height, depth, channels, times)
    struct.pack_into("<10i3d", record, 0, 0x400494C, 464, *extents, 2, 4, 4, 2e-7, 3e-7, 1.5e-6)
    struct.pack_into("<H", record, 88, scan_type)
    block = layout.put(struct.pack("<5I20x", *sizes) + colours + names)
    stamps = layout.put(struct.pack(f"<2i{times}d", 8 + 8 * times, times, *np.arange(times) * 2.5))
    struct.pack_into("<I", record, 108, block)
    struct.pack_into("<I", record, 132, stamps)
    struct.pack_into("<2i", record, 264, positions, 1)
    return bytes(record)


def write_lsm(name, data, lzw=False, gap=0, written=None, scan_type=6, bits=None):
    """`data` is p, t, z, c, y, x. `gap` bytes lie before each time's planes."""
    layout, strips = Layout(), {}
    record = lsm_record(layout, data, scan_type)
    directories, layout.end = layout.end, layout.end + 400 * data[..., 0, 0, 0].size + 600
    thumbnail = np.full((3, 4, 4), 7, "u1")
    for t, p, z in list(np.ndindex(data.shape[1], data.shape[0], data.shape[2]))[:written]:
        layout.end += gap if p == z == 0 else 0
        encode = imagecodecs.lzw_encode if lzw else bytes
        strips[p, t, z] = [
            [layout.put(encode(plane.tobytes())) % WRAP for plane in data[p, t, z]],
            [layout.put(plane.tobytes()) % WRAP for plane in thumbnail],
        ]
    layout.end, channels = directories, data.shape[3]
    for index in np.ndindex(data.shape[:3]):
        own, small = strips.get(index, [[0] * channels, [0] * 3])
        plane = data[index][0]
        tags = plane_tags(plane, own, [plane.nbytes] * channels, channels)
        depths = struct.pack("<3H", *(bits or [8 * data.itemsize] * 3))
        tags |= {254: ("I", [0]), 259: ("H", [5 if lzw else 1]), 284: ("H", [2])}
        if channels > 1:
            tags[258] = ("H", channels, layout.put(depths))
        layout.page(tags | ({} if any(index) else {34412: ("B", record)}))
        tags = plane_tags(thumbnail[0], small, [16] * 3, 3)
        layout.page(tags | {254: ("I", [1]), 262: ("H", [2]), 284: ("H", [2])})
    return layout.save(name)


def write_stk(name, data, distance=(3, 4), planned=None):
    layout, count = Layout(), planned or len(data)
    pixels = layout.put(data.tobytes())
    tags = plane_tags(data[0], [pixels], [data[0].nbytes])
    days = [(*distance, 2460000 + (n > 0), (86399900 + 250 * n) % 86400000) for n in range(count)]
    start = layout.end + 160
    blocks = [
        struct.pack("<2I", 13, 20),
        struct.pack("<I4s", 4, b"um\0\0"),
        struct.pack("<8I", 3, 1, 4, start, 5, start, 6, start + 8),
        b"".join(struct.pack("<6I", *day, 0, 0) for day in days),
    ]
    tags |= {270: ("s", b"a\0b\0"), 278: ("I", [data.shape[1]])}
    layout.page(tags | {33628: ("I", 4, start + 16), 33629: ("2I", count, start + 48)})
    layout.end = start
    layout.put(b"".join(blocks))
    return layout.save(name)


def acquired_pages(layout, planes, first=0):
    """Micro-Manager's pages. Returns where each one's directory and pixels are."""
    places = []
    for number, plane in enumerate(planes, first):
        about = json.dumps({"PixelSizeUm": 0.65, "ElapsedTime-ms": 100 * number}).encode() + b"\0"
        directory = layout.end + layout.end % 2
        tags = plane_tags(plane, [directory + 162], [plane.nbytes])
        tags |= {278: ("I", [plane.shape[0]])}
        layout.page(tags | {51123: ("s", len(about), directory + 162 + plane.nbytes)})
        layout.end = directory + 162
        places.append((directory, layout.put(plane.tobytes() + about)))
    return places


def write_micro_manager(name, planes, summary):
    """`planes` are by channel, slice, frame and position, in order of acquisition. No OME-XML."""
    layout, text = Layout(), json.dumps({"MicroManagerVersion": "2", **summary}).encode()
    layout.end = 40 + len(text)
    places = acquired_pages(layout, planes.values())
    entries = [struct.pack("<5I", *key, at) for key, (at, _) in zip(planes, places, strict=True)]
    index = layout.put(struct.pack("<2I", 3453623, len(entries)) + b"".join(entries))
    marks = (54773648, index, 483765892, 0, 99384722, 0, 2355492, len(text))
    layout.pieces[8] = struct.pack("<8I", *marks) + text
    return layout.save(name)


def write_ndtiff(folder, planes, per_file):
    """`planes` are pairs of axes and pixels. Returns the first file."""
    Path(folder).mkdir()
    index, summary = b"", b'{"z-step_um": 0.5}'
    for number, start in enumerate(range(0, len(planes), per_file)):
        name = f"run_NDTiffStack{f'_{number}' if number else ''}.tif"
        layout, own = Layout(), planes[start : start + per_file]
        layout.put(struct.pack("<5I", 483729, 3, 0, 2355492, len(summary)) + summary)
        places = acquired_pages(layout, [plane for _, plane in own], start)
        for (axes, plane), (_, pixels) in zip(own, places, strict=True):
            for text in (json.dumps(axes), name):
                index += struct.pack("<I", len(text)) + text.encode()
            index += struct.pack("<8I", pixels, *plane.shape[::-1], 1, 0, 0, 0, 0)
        layout.save(f"{folder}/{name}")
    Path(folder, "NDTiff.index").write_bytes(index)
    return f"{folder}/run_NDTiffStack.tif"


def write_ndpi(name, pages, gap=0):
    """`pages` are an image, a magnification and a focus each. `gap` bytes lie before the first."""
    layout = Layout(wide=True)
    layout.end += gap
    for image, power, focus in pages:
        stream = io.BytesIO()
        options = {"restart_marker_blocks": 4} if power >= 20 else {}
        Image.fromarray(image).save(stream, "JPEG", subsampling=0, **options)
        jpeg = stream.getvalue()
        tags = plane_tags(image, [layout.put(jpeg)], [len(jpeg)], 3)
        tags |= {259: ("H", [7]), 262: ("H", [6]), 271: ("s", b"Hamamatsu\0"), 530: ("H", [1, 1])}
        tags |= {code: ("2I", [int(abs(power) * 1000), 1]) for code in (282, 283)}
        tags |= {278: ("I", [len(image)]), 296: ("H", [3]), 65420: ("I", [1])}
        tags |= {65421: ("f", [power]), 65424: ("i", [focus])}
        if options:
            first = jpeg.index(b"\xff\xda") + 14
            marks = [
                n for n in range(first, len(jpeg)) if jpeg[n - 2] == 255 and jpeg[n - 1] >> 3 == 26
            ]
            tags[65426] = ("I", [first, *marks])
        layout.page(tags)
    return layout.save(name)


def write_svs(name, planes, compression="zlib", **options):
    """Focal planes, with a thumbnail, a level at a quarter, a label and a macro."""
    head = "Aperio Image Library v12\r\n"
    with tifffile.TiffWriter(name) as file:

        def write(image, text, **more):
            file.write(image, photometric="rgb", description=head + text, metadata=None, **more)

        tiled = {"tile": (32, 32), "compression": compression, **options}
        for z, plane in enumerate(planes):
            write(plane, f"scan|MPP = 0.25|OffsetZ = {1.5 * z}", **tiled)
            if z == 0:
                write(plane[::8, ::8], "thumbnail")
        for plane in planes:
            write(plane[::4, ::4], "level", **tiled)
        write(planes[0][:10, :15], "label of Jane Doe", subfiletype=1)
        write(planes[0][:8, :30], "macro", subfiletype=9)
    return name


def write_scan_image(name, pages, settings, first_frame=1):
    text = "".join(f"SI.{key} = {value}\n" for key, value in settings.items())
    with tifffile.TiffWriter(name, bigtiff=True) as file:
        file.filehandle.write(struct.pack("<4I", 117637889, 4, len(text) + 1, 0))
        file.filehandle.write(text.encode() + b"\0")
        for number, page in enumerate(pages.reshape(-1, *pages.shape[-2:])):
            about = f"frameNumbers = {first_frame + number}\n"
            file.write(page, description=about, software=text, metadata=None)
    return name
