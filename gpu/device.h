#pragma once

#include "core/pipeline/device.h"
#include "gpu/gpu.h"

namespace dicer::gpu {

std::shared_ptr<const Device> make_device(std::shared_ptr<Gpu> gpu);

} // namespace dicer::gpu
