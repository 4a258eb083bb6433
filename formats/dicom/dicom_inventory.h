#pragma once

#include "core/dataset/inventory.h"
#include "formats/dicom/dicom_image.h"

namespace dicer::dicom {

// Lists what the files of a series hold beside the frames of its image.
void take_dicom_inventory(const Series& series, const DicomImage& image, const Path& spill_folder,
                          Inventory& inventory);

} // namespace dicer::dicom
