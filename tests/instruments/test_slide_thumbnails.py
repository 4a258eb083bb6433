"""A vault's page shows no slide's label, however that was saved."""

from pathlib import Path

import numpy as np
import tifffile

import dicom_writer
from thumbnails import thumbnails_of
from tiff_writer import write_svs

TISSUE = np.full((64, 96, 3), (200, 40, 160), "u1")
LABEL = np.full((128, 128, 3), (0, 255, 0), "u1")


def write_ome(name, **images):
    with tifffile.TiffWriter(name, ome=True) as file:
        for title, image in images.items():
            file.write(image, metadata={"Name": title.replace("_", " ")})


def write_dicom(name, image, flavour):
    kind = ["ORIGINAL", "PRIMARY", flavour, "NONE"]
    tags = {"Modality": "SM", "ImageType": kind, "SeriesInstanceUID": f"1.2.{len(name)}"}
    dicom_writer.save(name, dicom_writer.image(image[None], **tags))


def test_only_the_tissue_is_drawn():
    Path("lab").mkdir()
    write_svs("lab/with_label.svs", [TISSUE])
    with tifffile.TiffWriter("lab/scan.qptiff") as file:
        for image, kind in [(TISSUE, "FullResolution"), (LABEL, "Overview"), (LABEL, "Label")]:
            root = "PerkinElmer-QPI-ImageDescription"
            text = f"<{root}><ImageType>{kind}</ImageType><Barcode/></{root}>"
            file.write(image, description=text, software="PerkinElmer-QPI", metadata=None)
    write_ome("lab/exported.ome.tif", label_image=LABEL, scan=TISSUE, macro_image=LABEL)
    write_dicom("lab/a/volume.dcm", TISSUE, "VOLUME")
    shown = ["with_label.svs", "scan.qptiff", "exported.ome.tif", "a/volume.dcm"]

    write_ome("lab/alone.ome.tif", label_image=LABEL)
    write_dicom("lab/b/1.dcm", LABEL, "LABEL")
    write_dicom("lab/c/22.dcm", LABEL[..., 1], "OVERVIEW")
    tifffile.imwrite("lab/page.tif", LABEL, description="Label Image", metadata=None)
    tifffile.imwrite("lab/case7_Macro.tif", LABEL)
    withheld = ["alone.ome.tif", "b/1.dcm", "c/22.dcm", "page.tif", "case7_Macro.tif"]

    tifffile.imwrite("lab/cells_label.tif", np.eye(8, dtype="u1"))
    found = thumbnails_of("lab")
    assert found.pop("cells_label.tif") is not None  # a mask
    assert [found.pop(name) for name in withheld] == [None] * len(withheld)
    assert sorted(found) == sorted(shown)
    for name, picture in found.items():
        assert np.abs(picture - TISSUE[0, 0]).max() < 8, name
