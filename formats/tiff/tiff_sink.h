#pragma once

#include "formats/output.h"
#include "formats/tiff/tiff_writer.h"

namespace dicer {

struct TiffPart {
    TiledImage image;
    std::string name;
    Metadata metadata;
};

// One for each image of a file, to be used in turn.
std::vector<Output> tiff_outputs(const std::vector<TiffPart>& parts, bool is_ome);

} // namespace dicer
