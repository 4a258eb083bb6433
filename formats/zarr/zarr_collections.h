// Where each array of an output goes in its store, and the groups above them.
#pragma once

#include "core/dataset/output.h"

namespace dicer::zarr {

std::unique_ptr<Collection> write_zarr(const CollectionRequest& request);
std::unique_ptr<Collection> write_ome_zarr(const CollectionRequest& request);
std::unique_ptr<Collection> write_ozx(const CollectionRequest& request);

} // namespace dicer::zarr
