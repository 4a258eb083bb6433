#pragma once

#include "core/array/element_type.h"
#include "core/kernels/reduce_body.h"

namespace dicer {

// The vector form of `block_mean`, for packed rows of float32, or of 8 and 16-bit integers, that
// are halved along the row. Returns how many leading outputs it wrote: 0 for any other case.
int64_t mean_of_pairs(const ElementType& type, const std::byte* source, const Taps& taps,
                      int64_t count, std::byte* target);

} // namespace dicer
