#pragma once

#include "core/array/stack.h"
#include "core/dataset/dataset.h"
#include "core/system/far_object.h"

namespace dicer {

struct StackMembers {
    std::function<Dataset(int64_t number)> open; // on any thread
    Shape unusual;          // members that may take more memory to read than the first
    int64_t held_bytes = 0; // by their list
    // If they are files of their own: as `open_file_ahead`.
    std::function<std::shared_ptr<Fetch>(int64_t number)> open_ahead;
};

// It opens members as they are read, and keeps only the last few open. The description is the
// first member's, with the stack's axes.
Dataset stacked(const Stack& stack, const StackMembers& members);

} // namespace dicer
