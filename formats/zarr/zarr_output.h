#pragma once

#include "formats/zarr/zarr_sink.h"

namespace dicer::zarr {

AxisOrder ome_axis_order(const ArrayInfo& info);

ZarrNode array_node(const OutputRequest& request);
ZarrNode image_node(const OutputRequest& request);
Output zarr_output(const ZarrNode& given);

} // namespace dicer::zarr
