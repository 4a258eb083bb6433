#pragma once

#include "core/dataset/storage.h"
#include "formats/tiff/tiff_image.h"

namespace dicer::tiff {

// Packed samples that are not compressed are left out: the array does not reproduce their bytes.
Storage tiff_storage(std::shared_ptr<const TiffImage> image);

} // namespace dicer::tiff
