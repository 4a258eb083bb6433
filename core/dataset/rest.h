// How a format holds the rest that --keep stores: two strings of bytes, and a small record.
// core/keep knows what they mean.
#pragma once

#include "core/dataset/json.h"
#include "core/verify/plain_array.h"

#include <string_view>

namespace dicer {

enum class Keep {
    nothing,
    rest,  // every byte that the arrays do not reproduce, but for compressed pixels
    exact, // those too
};

inline std::string_view keep_name(Keep keep) { return keep == Keep::exact ? "exact" : "rest"; }

// What a `RestWriter` may hold.
inline constexpr int64_t rest_writer_bytes = 9 * MiB;

// For one thread.
class RestWriter {
public:
    virtual ~RestWriter() = default;

    virtual void add_to_index(ConstBytes text) = 0;
    virtual void add_bytes(ConstBytes bytes) = 0;
    // Returns the size of all that was stored.
    virtual int64_t finish(const Json& record) = 0;
};

// Both arrays have one axis, of bytes.
struct StoredRest {
    Json record;
    PlainArray index;
    PlainArray bytes;
};

} // namespace dicer
