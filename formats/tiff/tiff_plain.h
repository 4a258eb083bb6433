#pragma once

#include "core/verify/plain_array.h"
#include "core/verify/verify.h"
#include "formats/tiff/tiff_image.h"

namespace dicer::tiff {

PlainArray tiff_plain(const std::shared_ptr<const TiffImage>& image);

// For one of dicer's own outputs.
StoredOutput tiff_stored(const TiffDocument& document, size_t number, const Resources& resources);

} // namespace dicer::tiff
