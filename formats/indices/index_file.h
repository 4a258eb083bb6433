#pragma once

#include "core/system/resources.h"

namespace dicer {

struct IndexRules {
    int64_t extent = 0; // of the indexed axis
    int64_t base = 0;   // the first entry's index in the file
    bool distinct = false;
};

// Reads a 1-D integer array, or text with one index a line. The result counts from 0.
std::vector<int64_t> read_indices(const std::string& name, const IndexRules& rules,
                                  const Resources& resources, std::vector<std::string>& notices);

} // namespace dicer
