#pragma once

#include "core/array/element_type.h"
#include "core/array/method.h"
#include "core/layout/view.h"

namespace dicer {

// Reduces a box that starts on a block boundary, by a factor of 1 or 2 per axis.
// `target_shape` may leave out an odd last element.
void reduce_box(Method method, const Shape& factors, const ElementType& type,
                const Shape& source_shape, const ConstView& source, const Shape& target_shape,
                const View& target);

} // namespace dicer
