#pragma once

#include "core/system/file.h"

namespace dicer::zarr {

bool is_zarr_output(const Path& path, bool finished);
bool is_ozx_output(const Path& path, bool finished);

} // namespace dicer::zarr
