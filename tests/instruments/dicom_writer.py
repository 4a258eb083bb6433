"""Small DICOM files, written by pydicom."""

from pathlib import Path
from typing import Any

import numpy as np
from pydicom import Dataset, FileMetaDataset, dcmwrite, uid
from pydicom.encaps import encapsulate

PATIENT = {
    "PatientName": "Zzyzx^Quentin",
    "PatientID": "ID-80442",
    "PatientBirthDate": "19470305",
    "StudyDate": "20310807",
    "AcquisitionDate": "20310807",
    "AccessionNumber": "ACC-55019",
    "InstitutionName": "Saint Zzyzx",
    "SeriesDescription": "Knee of Zzyzx",
    "SeriesInstanceUID": "1.2.3.80442.1",
}


def item(**tags: Any) -> Dataset:
    result = Dataset()
    for keyword, value in tags.items():
        setattr(result, keyword, value)
    return result


def image(frames: Any, syntax: str = uid.ExplicitVRLittleEndian, **tags: Any) -> Dataset:
    """`frames` is n, y, x, with or without a last axis of samples."""
    is_bits = frames.dtype.kind == "b"
    bits = 1 if is_bits else 8 * frames.itemsize
    result = item(
        **PATIENT
        | {
            "SOPClassUID": uid.MRImageStorage,
            "SOPInstanceUID": uid.generate_uid(),
            "Modality": "MR",
            "NumberOfFrames": len(frames),
            "Rows": frames.shape[1],
            "Columns": frames.shape[2],
            "SamplesPerPixel": 3 if frames.ndim == 4 else 1,
            "PhotometricInterpretation": "RGB" if frames.ndim == 4 else "MONOCHROME2",
            "PlanarConfiguration": 0,
            "BitsAllocated": bits,
            "BitsStored": bits,
            "HighBit": tags.get("BitsStored", bits) - 1,
            "PixelRepresentation": int(frames.dtype.kind == "i"),
        }
        | tags
    )
    result.file_meta = FileMetaDataset()
    result.file_meta.TransferSyntaxUID = uid.UID(syntax)
    if result.PlanarConfiguration == 1:
        frames = np.moveaxis(frames, -1, 1)
    if is_bits:
        frames = np.packbits(frames, bitorder="little")
    if syntax == uid.ExplicitVRBigEndian:
        frames = frames.byteswap()
    if frames.dtype.kind == "f":
        setattr(result, f"{'Double' if bits == 64 else ''}FloatPixelData", frames.tobytes())
    else:
        result.add_new("PixelData", "OW" if bits > 8 else "OB", frames.tobytes())
    return result


def compressed(frames: Any, syntax: str, streams: Any, fragments: int = 1, **tags: Any) -> Dataset:
    result = image(frames, syntax, **tags)
    result.add_new("PixelData", "OB", encapsulate(list(map(bytes, streams)), fragments, False))
    return result


def save(name: Any, data_set: Dataset) -> str:
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    dcmwrite(name, data_set, enforce_file_format=True)
    return str(name)


def enhanced(frames: Any, depths: Any, own: Any = None, **tags: Any) -> Dataset:
    """With functional groups, all of undefined length. `own` has more groups for each frame."""
    shared = item(
        PixelMeasuresSequence=[item(PixelSpacing=[0.25, 0.5])],
        PlaneOrientationSequence=[item(ImageOrientationPatient=[1, 0, 0, 0, 1, 0])],
    )
    groups = [
        item(PlanePositionSequence=[item(ImagePositionPatient=[3, 4, depth])], **more)
        for depth, more in zip(depths, own or [{}] * len(depths), strict=True)
    ]
    result = image(
        frames,
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=groups,
        **tags,
    )
    for element in result.iterall():
        if element.VR == "SQ":
            element.is_undefined_length = True
            for each in element.value:
                each.is_undefined_length_sequence_item = True
    return result
