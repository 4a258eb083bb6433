#pragma once

#include "formats/dataset.h"
#include "formats/output.h"

namespace dicer {

bool is_zarr(const Probe& probe);
Dataset open_zarr(const Path& path, const OpenOptions& options);

bool is_zarr_output(const Path& path, bool finished);
bool is_ozx_output(const Path& path, bool finished);
AxisOrder ome_axis_order(const ArrayInfo& info);

Output prepare_zarr(const OutputRequest& request);
Output prepare_ome_zarr(const OutputRequest& request);
Output prepare_ozx(const OutputRequest& request);
std::vector<Output> prepare_zarr_group(const std::vector<OutputRequest>& requests);
std::vector<Output> prepare_ome_zarr_images(const std::vector<OutputRequest>& requests);
std::vector<Output> prepare_ozx_images(const std::vector<OutputRequest>& requests);

} // namespace dicer
