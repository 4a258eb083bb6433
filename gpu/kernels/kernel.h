#pragma once

#include "gpu/kernels/chunk_kernels.h"
#include "gpu/kernels/index_kernels.h"
#include "gpu/kernels/reduce_kernel.h"
#include "gpu/kernels/scatter_kernels.h"
#include "gpu/kernels/union_kernels.h"
#include "gpu/kernels/zstd_kernel.h"

#include <variant>

namespace dicer::gpu {

using Kernel =
    std::variant<ScatterKernel, TransposeKernel, FillKernel, DiffersKernel, ShuffleKernel,
                 CompactKernel, ReduceKernel, PackKernel, UnpackKernel, MarkKernel, UnmarkKernel,
                 LevelsFirstKernel, LevelsLastKernel, ZstdKernel>;

template <class Arguments> int shared_bytes(const Arguments& kernel) {
    if constexpr (requires { kernel.shared_bytes(); }) {
        return kernel.shared_bytes();
    } else {
        return 0;
    }
}

} // namespace dicer::gpu
