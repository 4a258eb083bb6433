#pragma once

#include "gpu/gpu.h"

namespace dicer::gpu {

struct Timing {
    std::string job;
    double bytes_per_second = 0; // of the result, or of what is compressed
};

// Times a device-to-device copy, and then the scatter, gather and zstd kernels, on about `bytes`
// each.
std::vector<Timing> time_kernels(Gpu& gpu, int64_t bytes);

} // namespace dicer::gpu
