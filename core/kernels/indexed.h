#pragma once

#include "core/kernels/index_body.h"
#include "core/layout/view.h"

#include <functional>

namespace dicer {

// For a target in which an entry's levels are adjacent: entry by entry, whole runs where it can.
void move_levels_first(IndexedMove move);

// For a target in which a level's entries are adjacent: level by level.
void move_levels_last(IndexedMove move);

// Positions along the indexed axis of one view; without any, they are 0, 1, 2 and so on.
struct Positions {
    const int64_t* indices = nullptr;
    int64_t first_index = 0;
};

// Cuts a box, in which `shape[axis]` is the number of entries, into moves whose levels are evenly
// spaced. It only computes addresses.
void for_each_move(const Shape& shape, size_t axis, int64_t element_bytes, const ConstView& source,
                   Positions from, const View& target, Positions to,
                   const std::function<void(const IndexedMove&)>& visit);

// Makes those moves, each with the kernel that suits its target.
void move_indexed(const Shape& shape, size_t axis, int64_t element_bytes, const ConstView& source,
                  Positions from, const View& target, Positions to);

} // namespace dicer
