#pragma once

#include "core/pipeline/device.h"
#include "core/system/resources.h"

namespace dicer {

struct StoredChunks;

// For a source that cannot be read in the blocks that the target needs: one window at a time goes
// to a temporary file, in tiles that suit both sides.
struct Spill {
    Shape window;
    Target target;
    Sweep sweep;
};

struct Pass {
    Sweep sweep;
    std::optional<Spill> spill;
};

// The first pass reads the source and writes levels 0 and 1; each later one reads the last level
// back and writes the next.
struct Plan {
    Target target;
    std::vector<Pass> passes;
    int64_t peak_memory = 0;
    int64_t spare_memory = 0;             // of that, to fetch a remote source further ahead
    std::shared_ptr<const Device> device; // null for the CPU
    int64_t device_memory = 0;
    std::optional<Box> region; // if set, the sink wants nothing that is made outside it
    // Under --codec copy, opens a level of the source.
    std::function<StoredChunks(size_t level)> chunks;
};

// After the shares of level 0 are written, the first pass reads that level back too.
enum class Passes { all, after_shares };

// Fails at once, with the smallest cap that would do, if the job does not fit.
Plan make_plan(const ArrayInfo& info, const Access& access, const Target& target,
               const Resources& resources, std::shared_ptr<const Device> device = nullptr,
               Passes passes = Passes::all);

} // namespace dicer
