#pragma once

#include "core/array/array_info.h"

namespace dicer {

// Arrays of one shape and type, in C order along leading axes of their own.
struct Stack {
    ArrayInfo info;
    size_t outer_rank = 0;
    // The members' axes that follow those. Any others have length 1.
    AxisOrder member_axes;

    Shape outer_shape() const { return {info.shape.begin(), info.shape.begin() + outer_rank}; }
};

// By their names or their roles.
bool mean_the_same(const Axis& a, const Axis& b);

// An outer axis takes the place of a member's axis of that name and of length 1. Longer ones whose
// names were guessed get other names, and a name that the member's file gave is an error.
Stack make_stack(const Shape& outer_shape, std::vector<Axis> outer_axes, const ArrayInfo& member);

} // namespace dicer
