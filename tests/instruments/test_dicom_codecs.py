"""Compressed DICOM frames, against imagecodecs. This also tests the picture codecs themselves."""

from functools import partial
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from pydicom import uid

from checks import check_restore
from dicom_writer import compressed, save
from support import assert_same, noise, read_zarr, refusal, run

GREY = noise((3, 19, 21))
COLOUR = noise((1, 19, 21, 3))
LOSSLESS_JPEG = partial(imagecodecs.jpeg8_encode, lossless=True, bitspersample=16)
LOSSLESS = {
    uid.JPEGLossless: LOSSLESS_JPEG,
    uid.JPEGLSLossless: imagecodecs.jpegls_encode,
    uid.JPEG2000Lossless: partial(imagecodecs.jpeg2k_encode, codecformat="j2k"),
    uid.JPEG2000: partial(imagecodecs.jpeg2k_encode, codecformat="jp2"),
    uid.HTJ2KLossless: partial(imagecodecs.htj2k_encode, reversible=True),
}


def check_decoded(expected, syntax, streams, **tags):
    source = save("a.dcm", compressed(expected, syntax, streams, **tags))
    assert run("cat", source).stdout == expected.tobytes()


@pytest.mark.parametrize("syntax", LOSSLESS)
def test_lossless_frames_in_several_fragments(syntax):
    check_decoded(COLOUR, syntax, map(LOSSLESS[syntax], COLOUR))
    source = save("a.dcm", compressed(GREY, syntax, map(LOSSLESS[syntax], GREY), fragments=3))
    run("convert", source, "out.zarr", "--no-sync")
    assert_same(read_zarr("out.zarr"), GREY)
    run("verify", "--whole", source, "out.zarr")
    Path(source).write_bytes(Path(source).read_bytes()[:-100])
    assert "2 of 3 planes" in refusal("info", source)


def test_each_predictor_of_lossless_jpeg():
    frames = noise((7, 9, 11))
    streams = [LOSSLESS_JPEG(frame, predictor=n + 1) for n, frame in enumerate(frames)]
    check_decoded(frames, uid.JPEGLossless, streams)
    check_restore("a.dcm")


def test_lossless_jpeg_starts_afresh_at_a_restart_marker():
    top, bottom = (bytes(LOSSLESS_JPEG(GREY[0, :4])) for _ in range(2))
    frame, scan = top.index(b"\xff\xc3"), top.index(b"\xff\xda")
    interval = b"\xff\xdd\0\x04" + (4 * 21).to_bytes(2)
    head = top[: frame + 5] + (8).to_bytes(2) + top[frame + 7 : scan] + interval
    stream = head + top[scan:-2] + b"\xff\xd0" + bottom[scan + 10 :]
    check_decoded(imagecodecs.jpeg8_decode(stream)[None], uid.JPEGLossless, [stream])


@pytest.mark.parametrize("bits", [8, 12])
def test_lossy_jpeg_equals_libjpeg(bits):
    syntax = uid.JPEGBaseline8Bit if bits == 8 else uid.JPEGExtended12Bit
    encode = partial(imagecodecs.jpeg8_encode, level=90, bitspersample=bits)
    grey, colour = ((each[0] >> 16 - bits).astype(f"u{-(-bits // 8)}") for each in (GREY, COLOUR))
    stream = encode(grey)
    check_decoded(imagecodecs.jpeg8_decode(stream)[None], syntax, [stream], BitsStored=bits)
    streams = [encode(colour, subsampling=each) for each in ("444", "422", "420", "440")]
    expected = np.stack([imagecodecs.jpeg8_decode(each) for each in streams])
    check_decoded(expected, syntax, streams, PhotometricInterpretation="YBR_FULL_422")


def test_only_the_tag_may_say_that_a_jpeg_holds_rgb():
    stream = bytes(imagecodecs.jpeg8_encode(COLOUR[0].astype("u1"), subsampling="444"))
    bare = stream[:2] + stream[stream.index(b"\xff\xdb") :]
    as_stored = imagecodecs.jpeg8_decode(bare, colorspace="RGB", outcolorspace="RGB")
    check_decoded(as_stored[None], uid.JPEGBaseline8Bit, [bare])
    check_decoded(imagecodecs.jpeg8_decode(stream)[None], uid.JPEGBaseline8Bit, [stream])


def test_signs_are_extended_after_decoding():
    signed = GREY.view("i2") >> 3
    streams = [imagecodecs.jpegls_encode(frame.view("u2") & 0x1FFF) for frame in signed]
    check_decoded(signed, uid.JPEGLSLossless, streams, BitsStored=13)
    check_decoded(signed, uid.JPEG2000Lossless, map(imagecodecs.jpeg2k_encode, signed))


@pytest.mark.parametrize("syntax", LOSSLESS)
def test_a_stream_that_is_short_or_of_another_size_is_damage(syntax):
    stream = bytes(LOSSLESS[syntax](GREY[0]))
    save("short.dcm", compressed(GREY[:1], syntax, [stream[: len(stream) * 2 // 3]]))
    assert "short.dcm" in refusal("cat", "short.dcm")
    save("other.dcm", compressed(GREY[:1, :-1], syntax, [stream]))
    assert "21 by 19 pixels" in refusal("cat", "other.dcm")


def test_a_baseline_jpeg_that_is_short_is_damage():
    frame = GREY[:1].astype("u1")
    stream = bytes(imagecodecs.jpeg8_encode(frame[0], 95))
    save("a.dcm", compressed(frame, uid.JPEGBaseline8Bit, [stream[:-60]]))
    assert "does not decode" in refusal("cat", "a.dcm")
