#pragma once

#include "core/array/stack.h"
#include "core/pipeline/source.h"

namespace dicer {

// `member` gives one by its number, on any thread, and `access` holds for them all.
Source stacked(const Stack& stack, const Access& access, std::function<Source(int64_t)> member);

// The same elements without an axis of length 1.
Access without_axis(Access access, size_t axis);

} // namespace dicer
