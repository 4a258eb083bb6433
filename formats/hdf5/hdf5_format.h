#pragma once

#include "formats/dataset.h"

namespace dicer {

bool is_hdf5(const Path& path, std::string_view head);
Dataset open_hdf5(const Path& path, const OpenOptions& options);

} // namespace dicer
