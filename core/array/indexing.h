#pragma once

#include "core/array/array_info.h"

#include <memory>

namespace dicer {

// Which entries of a field a buffer holds, and how. The field's other axes are the levels.
struct Indexing {
    size_t axis = 0;
    std::shared_ptr<const std::vector<int64_t>> indices; // from 0, and within the field
    bool levels_last = false;
};

// The memory that one index takes, with the orderings that are made from the list.
inline constexpr int64_t bytes_per_index = 40;

// The field's axes as the buffer has them: the indexed one first, or last.
AxisOrder buffer_order(size_t rank, const Indexing& indexing);

ArrayInfo buffer_info(ArrayInfo field, const Indexing& indexing);

} // namespace dicer
