#pragma once

#include "core/system/scout.h"
#include "formats/tiff/tiff_image.h"

#include <memory>

namespace dicer::tiff {

// Empty for a local image.
MakeScout tiff_scout(const std::shared_ptr<const TiffImage>& image);

} // namespace dicer::tiff
