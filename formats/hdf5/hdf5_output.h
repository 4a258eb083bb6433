#pragma once

#include "core/dataset/output.h"

namespace dicer::hdf5 {

std::unique_ptr<Collection> write_hdf5(const CollectionRequest& request);

} // namespace dicer::hdf5
