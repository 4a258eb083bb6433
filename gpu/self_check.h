#pragma once

#include "gpu/gpu.h"

#include <functional>

namespace dicer::gpu {

// Runs seeded jobs that between them use every kernel, on the GPU and on the CPU, and compares the
// stored bytes. Calls `report` with each job's name and what was wrong, which is empty if
// nothing.
void check_against_cpu(
    const std::shared_ptr<Gpu>& gpu, unsigned seed,
    const std::function<void(const std::string& job, const std::string& fault)>& report);

} // namespace dicer::gpu
