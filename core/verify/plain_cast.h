#pragma once

#include "core/array/element_type.h"

namespace dicer {

// --astype, by way of a float that holds both types. Unless `force`, a value that would change is
// an error.
void plain_cast(const ElementType& from, ConstBytes in, const ElementType& to, Bytes out,
                bool force);

// Equal bits, equal numbers (0 and -0), or both NaN.
bool same_value(const ElementType& type, const std::byte* a, const std::byte* b);

} // namespace dicer
