#pragma once

#include "gpu/gpu.h"

#include <cuda_runtime_api.h>

namespace dicer::gpu {

// Loads the library on first use. Empty if that worked; otherwise why it did not.
const std::string& nvcomp_absence();

CompressionNeeds nvcomp_needs(Algorithm algorithm, size_t count, size_t longest);
void nvcomp_compress(const CompressionBatch& batch, cudaStream_t stream);

} // namespace dicer::gpu
