// What the names of a series say of its order, and of members that are missing or doubled.
#pragma once

#include "core/array/array_info.h"
#include "core/dataset/series/listing.h"

namespace dicer {

struct Arrangement {
    Shape shape;
    std::vector<Axis> axes;
    std::vector<std::string> channels;
    std::vector<std::string> notices;
    std::vector<std::string> left_out; // as they do not fit the pattern
};

// A name in lower case, with # for each number. The members of a series share theirs.
std::string name_template(const std::string& path);

// Checks paths in natural order that are to be stacked along one axis, which it leaves unnamed.
Arrangement arrange_in_line(std::vector<std::string>& paths);

// Puts the paths in C order along the pattern's axes, and drops those that do not fit it.
Arrangement arrange_by_pattern(const NamePattern& pattern, std::vector<std::string>& paths);

} // namespace dicer
