#pragma once

#include "core/dataset/format.h"

namespace dicer::zarr {

// Whether the folder has the metadata of an array or a group.
bool has_node(const Path& folder);
Confidence probe_zarr(const Probe& probe);
Container open_zarr(const Path& path, const OpenOptions& options, const Resources& resources);

} // namespace dicer::zarr
