#pragma once

#include "gpu/gpu.h"

namespace dicer::gpu {

std::unique_ptr<SparseArray> cuda_sparse_array(int device, int64_t element_bytes,
                                               const Extent3& size, int levels);

} // namespace dicer::gpu
