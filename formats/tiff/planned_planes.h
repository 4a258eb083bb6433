// Gives a stack the axes that its header plans, also if the run did not get that far.
#pragma once

#include "formats/tiff/tiff_stack.h"

#include <map>
#include <vector>

namespace dicer::tiff {

inline constexpr int64_t max_planes = int64_t{1} << 26;

struct PlannedAxis {
    Axis axis;
    int64_t extent = 1; // an axis of length 1 is left out
};
using Plan = std::vector<PlannedAxis>; // outermost first

// Fails past the limit.
int64_t planned_count(const Plan& plan);

// `planes` are numbered in C order over the plan. If some are missing it fails, unless the stack is
// lenient: it then has the least extents that hold the others, and zeros between them.
void place_run(TiffStack& stack, const Plan& plan, const std::map<int64_t, TiffPage>& planes);
// The same for the stack's own pages, which are no more than the plan has.
void place_in_order(TiffStack& stack, const Plan& plan);

// Large stacks have one directory, and the other planes right after the first. Adds as many as the
// file holds, up to `count` in all.
void add_implied_planes(TiffStack& stack, int64_t count);

} // namespace dicer::tiff
