#pragma once

#include "core/array/element_type.h"

namespace dicer {

// The bytes of one element.
using Value = std::vector<std::byte>;

Value zero_value(const ElementType& type);
bool is_zero(ConstBytes value);

// Reads 12, -0.5, nan, true, 1+2j, or 0x00ff for opaque elements. Integers must fit exactly.
// For a union: missing, int32:5, 3xint32:1,2,3, or a bare value if only one member has a size.
Value parse_value(std::string_view text, const ElementType& type);

// The shortest text that `parse_value` reads back as the same number.
std::string value_text(ConstBytes value, const ElementType& type);

std::string hex_text(ConstBytes bytes);

} // namespace dicer
