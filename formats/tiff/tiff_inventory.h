#pragma once

#include "core/dataset/inventory.h"
#include "formats/tiff/tiff_document.h"

namespace dicer::tiff {

// Of every file of the images with these numbers, which have been compared.
void take_tiff_inventory(const TiffDocument& document, const std::vector<size_t>& images,
                         Inventory& inventory);

} // namespace dicer::tiff
