#pragma once

#include "gpu/kernels/kernel.h"

#include <cuda_runtime_api.h>

namespace dicer::gpu {

cudaError_t launch_kernel(const Kernel& kernel, cudaStream_t stream);

} // namespace dicer::gpu
