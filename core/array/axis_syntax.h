// How users write things per axis: "64,64,64", "z=64,y=64", "zyx", "z=10:20".
#pragma once

#include "core/array/array_info.h"

namespace dicer {

struct Range {
    int64_t start = 0;
    int64_t step = 1;
    int64_t count = 0;

    bool operator==(const Range&) const = default;
};

// Items split at commas; in a list of bare numbers, also at the x of "64x64".
std::vector<std::string> split_list(std::string_view text);

// "zyx" or "angle,y,x". `axes` lets a single long name stand alone.
std::vector<std::string> parse_names(std::string_view text, const std::vector<Axis>& axes);

// One item per axis, from a full list or from name=item pairs; empty for an axis not mentioned.
std::vector<std::string> items_by_axis(std::string_view text, const std::vector<Axis>& axes);

// Positive extents; an axis not mentioned keeps its entry in `defaults`.
Shape parse_extents(std::string_view text, const std::vector<Axis>& axes, Shape defaults);

// "z=10:20,c=1": one range per axis, whole where not mentioned.
std::vector<Range> parse_selection(std::string_view text, const ArrayInfo& info);

} // namespace dicer
