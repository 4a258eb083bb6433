#pragma once

#include "core/pipeline/copy/stored_chunks.h"
#include "formats/tiff/tiff_image.h"

#include <functional>
#include <memory>

namespace dicer::tiff {

// Its tiles as they are stored. Null if it has strips.
std::function<StoredChunks()> tiff_chunks(const std::shared_ptr<const TiffImage>& image);

} // namespace dicer::tiff
