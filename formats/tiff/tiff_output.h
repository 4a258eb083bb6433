#pragma once

#include "core/dataset/output.h"

namespace dicer::tiff {

AxisOrder tiff_axis_order(const ArrayInfo& info);
AxisOrder ome_tiff_axis_order(const ArrayInfo& info);
std::unique_ptr<Collection> write_tiff(const CollectionRequest& request);
std::unique_ptr<Collection> write_ome_tiff(const CollectionRequest& request);

} // namespace dicer::tiff
