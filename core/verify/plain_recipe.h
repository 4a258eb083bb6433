// The source options, worked out a second time.
#pragma once

#include "core/array/recipe.h"
#include "core/verify/plain_array.h"

namespace dicer {

PlainArray plain_selected(PlainArray inner, const std::vector<Range>& ranges);
PlainArray plain_padded(PlainArray inner, const Shape& shape, const Value& fill);

// Axis d of the result is `from[d]` of `inner`, or a new axis of length 1 where that is empty. The
// axes left out must have length 1.
PlainArray plain_rearranged(PlainArray inner, const std::vector<std::optional<size_t>>& from);
PlainArray plain_transposed(PlainArray inner, const AxisOrder& order);

// Each reader has its own copy.
using PlainMap = std::function<void(ConstBytes in, Bytes out)>;
PlainArray plain_mapped(PlainArray inner, const ElementType& type, PlainMap map);

PlainArray plain_following(PlainArray inner, const Recipe& recipe);

} // namespace dicer
