#pragma once

#include "core/pipeline/source.h"
#include "core/system/buffer.h"
#include "core/system/resources.h"

namespace dicer {

// A whole array, packed, where any part of it is cheap to reach.
struct StagedArray {
    Shape strides;
    Buffer memory;
    Bytes elements; // empty if they are in the file instead
    std::shared_ptr<const File> file;
};

struct Staging {
    // Copies the source when it is first called, from any thread.
    std::function<const StagedArray&()> get;
    bool in_memory = false;
    int64_t held_bytes = 0;
    int64_t peak_memory = 0; // of the process, during the copy
};

// In memory and nested as `order_in_memory` says, if that takes at most a third of the cap;
// otherwise in a temporary file, in C order.
Staging plan_staging(Source source, const AxisOrder& order_in_memory, const Resources& resources);

} // namespace dicer
