#pragma once

#include "core/dataset/pieces/piece_table.h"
#include "core/pipeline/source.h"

#include <memory>

namespace dicer {

// It may keep up to `spare_memory` of decoded pieces, where that saves decoding them again.
Source piece_source(ArrayInfo info, const std::shared_ptr<const PieceTable>& pieces,
                    int64_t spare_memory);

} // namespace dicer
