#include "core/array/error.h"
#include "gpu/gpu.h"

namespace dicer::gpu {

Survey survey() { return {.why_none = "this dicer was built without CUDA"}; }

std::shared_ptr<Gpu> open_gpu(const GpuInfo& /*info*/) { fail("{}", survey().why_none); }

} // namespace dicer::gpu
