// Many jobs of all sizes within one memory cap.
#pragma once

#include "core/dataset/context.h"

#include <functional>

namespace dicer {

// A job of up to this many bytes cannot keep several threads busy.
inline constexpr int64_t small_job_bytes = 16 * MiB;

// Returns false, unless it is alone, to be run again with all the threads and memory.
using SideJob = std::function<bool(int64_t number, const Context& own, bool is_alone)>;

// Tries each job with one thread and a share of the memory, several at a time, and then runs those
// that declined one by one. A job that throws ends them all.
void side_by_side(int64_t count, const Context& context, const SideJob& job);

} // namespace dicer
