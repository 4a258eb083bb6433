// Moving the entries of a field that a list of indices names. Portable to CUDA.
#pragma once

#include "core/kernels/union_body.h"

namespace dicer {

// One side of such a move: `count` entries of `levels` elements each. Strides are in bytes.
struct IndexedSide {
    const std::int64_t* indices = nullptr; // null if entry i is at position i
    std::int64_t first_index = 0;          // the index of the entry at offset 0
    std::int64_t entry_stride = 0;
    std::int64_t level_stride = 0;

    DICER_HOST_DEVICE std::int64_t offset(std::int64_t entry, std::int64_t level) const {
        return (indices != nullptr ? indices[entry] - first_index : entry) * entry_stride +
               level * level_stride;
    }
};

// A gather has indices on the side that it reads, and a scatter on the side that it writes.
struct IndexedMove {
    const std::byte* source = nullptr;
    IndexedSide from;
    std::byte* target = nullptr;
    IndexedSide to;
    std::int64_t count = 0;
    std::int64_t levels = 0;
    std::int64_t element_bytes = 0;

    bool is_levels_first() const { return levels > 1 && to.level_stride < to.entry_stride; }
};

DICER_HOST_DEVICE inline void move_element(const IndexedMove& move, std::int64_t entry,
                                           std::int64_t level) {
    copy_small(move.target + move.to.offset(entry, level),
               move.source + move.from.offset(entry, level), move.element_bytes);
}

} // namespace dicer
