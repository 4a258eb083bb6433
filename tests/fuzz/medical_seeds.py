"""Seeds for DICOM, with each codec, and for NRRD, with each encoding."""

import bz2
import gzip
import sys
from pathlib import Path

import imagecodecs
import numpy as np
from pydicom import uid

sys.path.append(str(Path(__file__).resolve().parents[1] / "instruments"))
from dicom_writer import compressed, enhanced, image, save

GREY = np.arange(4 * 9 * 10, dtype="u2").reshape(4, 9, 10)
COLOUR = GREY.reshape(1, 12, 10, 3)


def dicom_seeds() -> list[bytes]:
    runs = image(GREY)
    runs.compress(uid.RLELossless)
    lossless = imagecodecs.jpeg8_encode(GREY[0], lossless=True, bitspersample=16)
    deep = imagecodecs.jpeg8_encode(COLOUR[0], bitspersample=12)
    data_sets = [
        runs,
        enhanced(GREY, [0, 1, 0, 1]),
        image(GREY % 3 == 0, uid.ImplicitVRLittleEndian, FrameTime=40),
        image(GREY, uid.DeflatedExplicitVRLittleEndian, BitsStored=12),
        image(COLOUR, uid.ExplicitVRBigEndian, PhotometricInterpretation="YBR_FULL"),
        compressed(GREY[:1], uid.JPEGLossless, [lossless], 2),
        compressed(COLOUR, uid.JPEGExtended12Bit, [deep], PhotometricInterpretation="YBR_FULL"),
        compressed(GREY, uid.JPEGLSLossless, map(imagecodecs.jpegls_encode, GREY)),
        compressed(GREY, uid.JPEG2000Lossless, map(imagecodecs.jpeg2k_encode, GREY)),
    ]
    return [Path(save("seed.dcm", each)).read_bytes() for each in data_sets]


def nrrd_seeds() -> list[bytes]:
    head = (
        b"NRRD0005\ntype: ushort\ndimension: 3\nsizes: 10 9 4\nendian: little\n"
        b'space directions: none (0,2) (-1,0)\nspace origin: (1,2)\nspace units: "mm" "mm"\n'
        b"kinds: list space space\nspacings: 2 nan nan\naxis mins: 0 nan nan\nkey:=value\n"
    )
    values = GREY.tobytes()
    return [
        head + b"encoding: raw\nline skip: 1\n\nskipped\n" + values,
        head + b"encoding: gzip\nbyte skip: -1\n\n" + gzip.compress(values),
        head + b"encoding: bzip2\n\n" + bz2.compress(values),
        head + b"encoding: hex\n\n" + values.hex().encode(),
        head + b"encoding: text\n\n" + b" ".join(b"%d" % value for value in GREY.flat),
        head + b"encoding: raw\ndata file: slice%03d.raw 4 1 -1\n",
    ]
