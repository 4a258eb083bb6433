#pragma once

#include "core/dataset/context.h"

namespace dicer {

// The indices of a gather or a scatter, read once for any number of fields.
struct IndexList {
    std::string name;
    int64_t base = 0;                                    // the first entry's index in the file
    std::shared_ptr<const std::vector<int64_t>> indices; // from 0
    std::vector<int64_t> lines;                          // of a text file, for messages
    std::vector<std::string> notices;
};

// Reads a 1-D integer array, or text with one index a line.
IndexList read_indices(const std::string& name, int64_t base, const Context& context);

// Each fails with the place of the first index that breaks its rule.
void require_within(const IndexList& list, int64_t extent);
void require_distinct(const IndexList& list);

} // namespace dicer
