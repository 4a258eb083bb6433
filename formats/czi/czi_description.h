#pragma once

#include "core/dataset/pieces/piece_table.h"
#include "formats/czi/czi_document.h"

#include <memory>

namespace dicer::czi {

struct ImageRequest {
    size_t image = 0;
    size_t level = 0;
    bool as_tiles = false;
    bool lenient = false;
};

struct CziArray {
    Description description;
    std::shared_ptr<const PieceTable> pieces;
};

CziArray read_array(const Document& document, const ImageRequest& request);

} // namespace dicer::czi
