// An acquisition that ended before it had all the planes that its header plans.
#pragma once

#include "core/array/shape.h"
#include "core/dataset/leniency.h"

#include <string>

namespace dicer {

// The least extents that hold the first `found` steps of nested loops, the outermost first.
Shape extents_reached(Shape planned, int64_t found);

struct PlaneCounts {
    int64_t found = 0;
    int64_t planned = 0; // 0 if nothing says
    int64_t read = 0;    // in the array that --lenient gives; those past `found` are zeros
};

// For `tolerate`. Fails if there is no plane at all.
Doubt early_stop(const std::string& name, const PlaneCounts& planes);

} // namespace dicer
