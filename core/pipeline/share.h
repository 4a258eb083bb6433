// Divides the files of one output among processes that do not talk to each other.
#pragma once

#include "core/pipeline/target.h"

namespace dicer {

struct Share {
    int64_t number = 0;
    int64_t count = 1;
};

// The shard or, if there are none, the chunk.
const Shape& file_shape(const Grid& grid);

// Boxes of level 0 that reduce to whole files of level 1.
Shape share_unit(const Target& target, const Shape& shape);

// Which of `count` shares writes the file of `level` at `corner`. Empty if it is made from the work
// of several, and so is left for the end. Shares are balanced by their elements of level 0.
std::optional<int64_t> owner_of(const Target& target, const Shape& shape, int64_t count,
                                size_t level, const Shape& corner);

} // namespace dicer
