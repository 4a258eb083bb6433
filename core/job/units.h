// The units of a request, which `convert` writes and `verify` checks.
#pragma once

#include "core/array/shape.h"

#include <functional>
#include <optional>

namespace dicer {

// One output, and under --split the index along that axis which it holds.
struct Destination {
    std::string name;
    std::optional<int64_t> index;
};

// The outputs that are begun, written and published together.
using Unit = std::vector<Destination>;

struct SplitAxis {
    std::string name;
    int64_t per_unit = 1;
    std::function<int64_t()> extent; // a stream's drops when it ends
};

// `pattern` with the index in place of {AXIS}.
std::string split_name(const std::string& pattern, const std::string& axis, int64_t index);

// Makes each unit just before its visit. Under --split, `name` is the outputs' pattern.
void for_each_unit(const std::string& name, const std::optional<SplitAxis>& split,
                   const std::function<void(const Unit&)>& visit);

} // namespace dicer
