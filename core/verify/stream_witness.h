// A second opinion on a stream, which cannot be read again: `verify`'s own code works out from the
// bytes, as they arrive, what the output should hold, and hashes that.
#pragma once

#include "core/array/layout.h"
#include "core/array/pyramid.h"
#include "core/array/recipe.h"

#include <functional>
#include <optional>
#include <vector>

namespace dicer {

// Gets all of a stream's bytes in order, one call at a time, before anything else looks at them.
using StreamListener = std::function<void(int64_t offset, ConstBytes bytes)>;

// The way from a stream's bytes to an array.
struct StreamTap {
    std::function<void(StreamListener)> listen; // in place of any earlier listener
    ArrayInfo info;                             // as it arrives, in C order
    Layout layout;
    bool big_endian = false;
    Recipe recipe;
    AxisOrder order; // of the array's axes: the recipe's, and then the output's
};

// Whether the array's elements are the stream's bytes as they stand, so that a witness only hashes.
bool is_verbatim(const StreamTap& tap);

// The digests of the first `frames` along the growing axis, once the converter has read those.
using StreamDigests = std::function<std::vector<StreamDigest>(int64_t frames)>;

// Listens from now on. With `first_of_split`, there is a digest for each index of the array's first
// axis; or only for that index, of one frame, if that is the axis that grows.
StreamDigests witness_stream(const StreamTap& tap, std::optional<int64_t> first_of_split);

} // namespace dicer
