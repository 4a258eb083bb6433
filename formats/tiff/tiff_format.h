#pragma once

#include "formats/dataset.h"

namespace dicer {

bool is_tiff(const Probe& probe);
Dataset open_tiff(const Path& path, const OpenOptions& options);

} // namespace dicer
