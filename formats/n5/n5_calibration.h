// N5 has no calibration of its own, so each program has a convention.
#pragma once

#include "core/dataset/description.h"

#include <string>
#include <vector>

namespace dicer::n5 {

// A dataset's attributes, and then those of each group above it.
struct Lineage {
    std::vector<Json> attributes;
    std::string name; // of the dataset within its group
};

// Attributes that do not fit the array are passed over.
void read_calibration(const Lineage& lineage, ArrayInfo& info);

// N for a dataset that is called sN.
std::optional<size_t> level_number(const std::string& name);

} // namespace dicer::n5
