#pragma once

#include "core/array/element_type.h"
#include "core/array/method.h"

namespace dicer {

// Reduces a packed box that starts on a block boundary to one of `out_shape`.
void plain_reduce(Method method, const Shape& factors, const ElementType& type,
                  const Shape& in_shape, ConstBytes in, const Shape& out_shape, Bytes out);

} // namespace dicer
