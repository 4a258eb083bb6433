// Unions, worked out a second time.
#pragma once

#include "core/array/union_type.h"
#include "core/verify/plain_array.h"

namespace dicer {

// Element i is alternative `tags[i]`.
PlainArray plain_union(const PlainArray& tags, const std::vector<PlainArray>& inputs,
                       const std::vector<Alternative>& alternatives);

// Makes the last axis part of the element.
PlainArray plain_folded(PlainArray inner);

PlainArray plain_constant(const Shape& shape, const ElementType& type, const Value& value);
PlainArray plain_with_missing(PlainArray inner, const Value& sentinel);
PlainArray plain_without_missing(PlainArray inner, const Value& sentinel, bool force);

} // namespace dicer
