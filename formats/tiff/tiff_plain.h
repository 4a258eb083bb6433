#pragma once

#include "core/verify/plain_array.h"
#include "core/verify/verify.h"
#include "formats/tiff/tiff_image.h"

namespace dicer {

PlainArray tiff_plain(const std::shared_ptr<const TiffImage>& image);

// For one of dicer's own outputs.
Stored tiff_stored(const Path& path, OpenOptions options);

} // namespace dicer
