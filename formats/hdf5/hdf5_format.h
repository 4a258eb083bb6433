#pragma once

#include "formats/dataset.h"

namespace dicer {

bool is_hdf5(const Probe& probe);
Dataset open_hdf5(const Path& path, const OpenOptions& options);

} // namespace dicer
