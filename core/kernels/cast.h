#pragma once

#include "core/array/element_type.h"

#include <optional>

namespace dicer {

// Converts packed numbers, each to the nearest value that the new type has: integers clamp, ties
// round to even, NaN becomes 0 where there is none, and an imaginary part is dropped where there is
// none. Returns the position of the first value that changed.
std::optional<int64_t> cast_elements(const ElementType& from, ConstBytes source,
                                     const ElementType& to, Bytes target);

} // namespace dicer
