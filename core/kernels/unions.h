// All of these take and give packed elements.
#pragma once

#include "core/array/element_type.h"
#include "core/kernels/union_body.h"

#include <optional>

namespace dicer {

// Stops at, and returns the position of, the first tag that has no choice.
std::optional<int64_t> pack_union(ConstBytes tags, std::span<const Choice> choices,
                                  int64_t record_bytes, Bytes records);

void unpack_union(const Field& field, ConstBytes records, int64_t record_bytes, Bytes out);

// From `type` to missing|type.
void mark_missing(const ElementType& type, ConstBytes sentinel, ConstBytes values, Bytes records);

// From a union whose last member is `type` and whose others are singletons, which become
// `sentinel`. Returns the position of the first present value that equals it.
std::optional<int64_t> fill_missing(const ElementType& type, ConstBytes sentinel,
                                    std::uint8_t present, ConstBytes records, Bytes values);

} // namespace dicer
