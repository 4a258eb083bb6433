#pragma once

#include "core/pipeline/source.h"
#include "formats/tiff/tiff_image.h"

namespace dicer::tiff {

Source tiff_source(const std::shared_ptr<const TiffImage>& image);

} // namespace dicer::tiff
