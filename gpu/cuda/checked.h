#pragma once

#include "core/array/error.h"

#include <cuda_runtime_api.h>

namespace dicer::gpu {

inline void cuda_checked(cudaError_t result, std::string_view action) {
    if (result != cudaSuccess) {
        fail("the GPU failed to {}: {}; --device cpu does without it", action,
             cudaGetErrorString(result));
    }
}

// Each thread has its own current device.
inline void use_device(int number) { cuda_checked(cudaSetDevice(number), "start"); }

} // namespace dicer::gpu
