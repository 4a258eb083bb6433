#pragma once

#include "core/array/shape.h"

namespace dicer {

// Copies a box whose elements lie the given numbers of bytes apart, along each axis, on each side.
// It takes about as long whatever the rank, and whichever axes are the fast ones.
void copy_elements(const std::byte* from, const Shape& from_strides, std::byte* to,
                   const Shape& to_strides, const Shape& shape, int64_t element_bytes);

} // namespace dicer
