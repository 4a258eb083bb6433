#pragma once

#include "formats/dataset.h"
#include "formats/flat/flat_header.h"
#include "formats/output.h"

namespace dicer {

Dataset flat_dataset(const FlatHeader& header, const std::shared_ptr<const File>& file);

bool is_mrc(const Probe& probe);
Dataset open_mrc(const Path& path, const OpenOptions& options);
bool is_nifti(const Probe& probe);
Dataset open_nifti(const Path& path, const OpenOptions& options);
bool is_npy(const Probe& probe);
Dataset open_npy(const Path& path, const OpenOptions& options);
Dataset open_raw(std::string_view name, const std::shared_ptr<const File>& file,
                 const OpenOptions& options);
Dataset open_stream(std::shared_ptr<const File> input, const OpenOptions& options);

bool is_npy_output(const Path& path, bool finished);
bool is_raw_output(const Path& path, bool finished);
Output prepare_npy(const OutputRequest& request);
Output prepare_raw(const OutputRequest& request);

} // namespace dicer
