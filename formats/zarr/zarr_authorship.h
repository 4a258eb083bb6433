#pragma once

#include "core/dataset/output.h"

namespace dicer::zarr {

Authorship zarr_authorship(const Path& path);
Authorship ozx_authorship(const Path& path);

} // namespace dicer::zarr
