#pragma once

#include "core/array/array_info.h"

namespace dicer {

// For each axis of the output, the source's axis that it stands for; empty for one of length 1.
using AxisMatch = std::vector<std::optional<size_t>>;

// By name where both name their axes alike, else by position. Empty if the shapes differ.
std::optional<AxisMatch> match_axes(const ArrayInfo& source, const ArrayInfo& output);

// What the output lost or changed of the source's scales, units and channel names.
std::vector<std::string> calibration_differences(const ArrayInfo& source, const ArrayInfo& output,
                                                 const AxisMatch& match);

} // namespace dicer
