"""Where a TIFF's compression has a checksum, no flipped bit may give wrong values in silence."""

import lzma
import random
import struct
import subprocess
import zlib
from pathlib import Path

import imagecodecs
import numcodecs
import numpy as np
import pytest
import tifffile

from support import DICER, check_source, noise, run, saved

DEFLATE, LZMA, ZSTD = 8, 34925, 50000
PREDICTOR, FILL_ORDER, PHOTOMETRIC, SAMPLES, SAMPLE_FORMAT = 317, 266, 262, 277, 339
REVERSED_BITS = bytes(int(f"{n:08b}"[::-1], 2) for n in range(256))


def zstd_with_checksum(data):
    return numcodecs.Zstd(checksum=True).encode(data)


def zstd_without_size(data):
    """The same frame, with the header of a writer that streams."""
    frame = zstd_with_checksum(data)
    is_one_segment = frame[4] >> 5 & 1
    end = 5 + (1 - is_one_segment) + (is_one_segment, 2, 4, 8)[frame[4] >> 6]
    return frame[:4] + bytes([0x04, 11 << 3]) + frame[end:]


CODECS = {
    "deflate": (DEFLATE, zlib.compress),
    "lzma": (LZMA, lambda data: lzma.compress(data, preset=0)),
    "zstd": (ZSTD, zstd_with_checksum),
    "streamed zstd": (ZSTD, zstd_without_size),
}


def write_strips(strips, shape, rows, bits, compression, more_tags):
    """Up to two strips, from byte 8 on."""
    tags = {256: shape[1], 257: shape[0], 258: bits, 259: compression, PHOTOMETRIC: 1, 278: rows}
    body = b"".join(strips)
    body += b"\0" * (len(body) % 2)
    start = 8 + len(body)
    sizes = [len(strip) for strip in strips]
    offsets = [8, 8 + sizes[0]][: len(strips)]
    fields = {code: (4, 1, value) for code, value in (tags | more_tags).items()}
    fields[273] = (4, len(strips), start if len(strips) > 1 else 8)
    fields[279] = (4, len(strips), start + 8 if len(strips) > 1 else sizes[0])
    body += struct.pack("<2I2I", offsets[0], offsets[-1], sizes[0], sizes[-1])
    entries = b"".join(struct.pack("<HHII", code, *fields[code]) for code in sorted(fields))
    directory = struct.pack("<H", len(fields)) + entries + bytes(4)
    Path("in.tif").write_bytes(b"II*\0" + struct.pack("<I", 8 + len(body)) + body + directory)


def texture(shape):
    """It has matches as well as literals, so that damage changes a stream's length."""
    return np.repeat(noise((shape[0], shape[1] // 4), "u1") % 16, 4, axis=1)


def stored_form(kind, values):
    """The array, its stored bytes, its bits a sample, and its tags."""
    if kind == "float predictor":
        image = values.astype("f4")
        stored = imagecodecs.floatpred_encode(image).tobytes()
        return image, stored, 32, {PREDICTOR: 3, SAMPLE_FORMAT: 3}
    if kind == "packed bits":
        return values, (values[:, ::2] << 4 | values[:, 1::2]).tobytes(), 4, {}
    if kind == "subsampled":  # grey, in blocks of 2x2 with one pair of colour samples
        blocks = values.reshape(len(values) // 2, 2, -1, 2).swapaxes(1, 2).reshape(-1, 4)
        stored = np.pad(blocks, [(0, 0), (0, 2)], constant_values=128).tobytes()
        return np.dstack([values] * 3), stored, 8, {PHOTOMETRIC: 6, SAMPLES: 3}
    return values, values.tobytes(), 8, {FILL_ORDER: 2} if kind == "reversed bits" else {}


def write_image(kind, codec, values, rows, height):
    """The last strip holds rows past `height`, if `values` has any."""
    compression, compress = CODECS[codec]
    strips = []
    for first in range(0, height, rows):
        strip = compress(stored_form(kind, values[first : first + rows])[1])
        strips.append(strip.translate(REVERSED_BITS) if kind == "reversed bits" else strip)
    image, _, bits, tags = stored_form(kind, values[:height])
    write_strips(strips, image.shape, rows, bits, compression, tags)
    return image, sum(map(len, strips))


def assert_flips_are_seen(image, stored_bytes, count, *options, first=8):
    good, refusals = Path("in.tif").read_bytes(), 0
    assert run("cat", "in.tif", *options).stdout == image.tobytes()
    run("verify", "in.tif", saved(image), *options)
    for bit in random.Random(0).sample(range(8 * stored_bytes), count):
        bad = bytearray(good)
        bad[first + bit // 8] ^= 1 << bit % 8
        Path("in.tif").write_bytes(bad)
        done = subprocess.run([DICER, "cat", "in.tif", *options], capture_output=True, timeout=120)
        if done.returncode == 0:
            assert done.stdout == image.tobytes(), bit
        else:
            assert done.returncode == 2, bit
            assert b"in.tif is truncated or damaged" in done.stderr, bit
            refusals += 1
        # Exit 1 would mean that verify's reader took the damage for values.
        run("verify", "in.tif", "in.npy", *options, status=done.returncode)
    assert refusals > count / 2


KINDS = ["plain", "float predictor", "packed bits", "reversed bits", "subsampled"]
CASES = [(kind, "deflate") for kind in KINDS]
CASES += [("plain", codec) for codec in CODECS if codec != "deflate"]


@pytest.mark.parametrize(("kind", "codec"), CASES)
def test_flipped_bits(kind, codec):
    assert_flips_are_seen(*write_image(kind, codec, texture((64, 64)), 40, 64), 50)


def test_flipped_bits_in_tiles():
    image = texture((64, 64)).astype("f4")
    tifffile.imwrite("in.tif", image, tile=(32, 32), compression="zlib", predictor=True)
    with tifffile.TiffFile("in.tif") as tiff:
        first, size = tiff.pages[0].dataoffsets[0], sum(tiff.pages[0].databytecounts)
    assert_flips_are_seen(image, size, 50, first=first)


@pytest.mark.parametrize("codec", ["deflate", "lzma", "zstd"])
def test_flipped_bits_in_a_strip_that_is_read_in_bands(codec):
    values = np.tile(texture((64, 64)), (32, 48))
    assert_flips_are_seen(*write_image("plain", codec, values, 2048, 2048), 10, "--memory", "64M")


@pytest.mark.parametrize(("rows", "height"), [(40, 50), (80, 10)])
@pytest.mark.parametrize(("kind", "codec"), CASES)
def test_a_padded_last_strip_reads(kind, codec, rows, height):
    values = np.tile(texture((3, 128)), (27, 1))[:80]
    check_source("in.tif", write_image(kind, codec, values, rows, height)[0])
