#pragma once

#include "core/dataset/flat/flat_header.h"
#include "core/dataset/open_options.h"

namespace dicer::raw {

FlatHeader raw_header(const RawOptions& options);
// Settles an `auto` extent, and fails unless the file has just the right length.
void fit_raw_to_size(FlatHeader& header, std::string_view name, int64_t size);

} // namespace dicer::raw
