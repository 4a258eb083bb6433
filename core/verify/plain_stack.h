#pragma once

#include "core/array/stack.h"
#include "core/verify/plain_array.h"

namespace dicer {

// `member` gives one by its number, on any thread, and `usual` stands for them all.
PlainArray plain_stacked(const Stack& stack, const PlainArray& usual,
                         const std::function<PlainArray(int64_t)>& member);

} // namespace dicer
