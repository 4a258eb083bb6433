#pragma once

#include "core/verify/plain_array.h"
#include "formats/tiff/tiff_image.h"

namespace dicer {

PlainArray tiff_plain(const std::shared_ptr<const TiffImage>& image);

} // namespace dicer
