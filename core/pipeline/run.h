#pragma once

#include "core/pipeline/plan.h"

#include <array>

namespace dicer {

inline constexpr std::array<std::string_view, 5> stage_names{"read", "reduce", "encode", "place",
                                                             "write"};

struct RunResult {
    ArrayInfo info;                                         // with a stream's final shape
    std::array<double, stage_names.size()> stage_seconds{}; // summed over the threads
    double serial_seconds = 0; // while one thread worked alone, or held the lock
    int64_t stored_bytes = 0;
    std::array<int64_t, max_levels> placed_elements{};
};

// Sends every chunk of every level to the sink. The caller then finishes the sink, unless the
// source is one frame of a stream, and that has not come whole.
RunResult run_plan(const Plan& plan, const Source& source, Sink& sink, const Path& spill_folder,
                   Progress& progress);

} // namespace dicer
