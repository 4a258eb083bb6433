#pragma once

#include "core/dataset/pieces/piece_table.h"
#include "core/system/scout.h"

#include <memory>

namespace dicer {

// Empty unless the pieces lie in remote files.
MakeScout piece_scout(const std::shared_ptr<const PieceTable>& pieces);

} // namespace dicer
