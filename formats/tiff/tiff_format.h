#pragma once

#include "formats/dataset.h"
#include "formats/output.h"

namespace dicer {

bool is_tiff(const Probe& probe);
Dataset open_tiff(const Path& path, const OpenOptions& options);

bool is_tiff_output(const Path& path, bool finished);
AxisOrder tiff_axis_order(const ArrayInfo& info);
AxisOrder ome_tiff_axis_order(const ArrayInfo& info);
Output prepare_tiff(const OutputRequest& request);
Output prepare_ome_tiff(const OutputRequest& request);
std::vector<Output> prepare_ome_tiff_images(const std::vector<OutputRequest>& requests);

} // namespace dicer
