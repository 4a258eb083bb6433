// The pass that moves one level's chunks as they are stored.
#pragma once

#include "core/pipeline/run.h"

namespace dicer {

bool is_copy(const Sweep& sweep, const Target& target);

// With as many threads as fit or, if none does, one. `info` and `access` are level 0's.
Pass plan_copy(const ArrayInfo& info, const Access& access, const Target& target, size_t level,
               const Resources& resources);

// Copies the chunks that the sink wants of those in `box`, which holds whole files of the output.
// `scout` is level 0's.
void run_copy(const Sweep& sweep, const Plan& plan, const MakeScout& scout, Sink& sink,
              const Box& box, RunResult& result, Progress& progress);

} // namespace dicer
