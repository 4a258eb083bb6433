#pragma once

#include "core/dataset/extension.h"

#include <memory>

namespace dicer::zarr {

// Fails unless the folder holds one array or image, stored in a way that dicer writes.
std::unique_ptr<Extension> extend_zarr(const Path& path);

} // namespace dicer::zarr
