// Runs one sweep's jobs on its threads.
#pragma once

#include "core/pipeline/run.h"

namespace dicer {

struct SweepRun {
    Work work;
    const Device* device = nullptr; // null for the CPU
    Sink& sink;
    Box region;
    // Set if the source is a window of a stream that begins at this frame, and the sink its spill.
    std::optional<int64_t> spilled_from;
    int64_t spare_memory = 0; // as in the plan
};

// If a stream ends inside a frame, it has got that frame back when this returns.
void run_sweep(const SweepRun& run, RunResult& result, Progress& progress);

} // namespace dicer
