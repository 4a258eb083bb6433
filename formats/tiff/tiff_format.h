#pragma once

#include "formats/dataset.h"

namespace dicer {

bool is_tiff(const Path& path, std::string_view head);
Dataset open_tiff(const Path& path, const OpenOptions& options);

} // namespace dicer
