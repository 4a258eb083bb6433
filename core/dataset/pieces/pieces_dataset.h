#pragma once

#include "core/dataset/dataset.h"
#include "core/dataset/pieces/piece_table.h"
#include "core/system/resources.h"

#include <memory>

namespace dicer {

// With its source, its plain array and its storage. The format still takes the inventory, with the
// help of `subtract_pieces`. The table has the description's shape and type.
Dataset pieces_dataset(Description description, const std::shared_ptr<const PieceTable>& pieces,
                       const Resources& resources);

} // namespace dicer
