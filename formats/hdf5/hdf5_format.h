#pragma once

#include "formats/dataset.h"
#include "formats/output.h"

namespace dicer {

bool is_hdf5(const Probe& probe);
Dataset open_hdf5(const Path& path, const OpenOptions& options);
bool is_bdv_xml(const Probe& probe);
Dataset open_bdv_xml(const Path& path, const OpenOptions& options);

bool is_hdf5_output(const Path& path, bool finished);
Output prepare_hdf5(const OutputRequest& request);
std::vector<Output> prepare_hdf5_datasets(const std::vector<OutputRequest>& requests);

} // namespace dicer
