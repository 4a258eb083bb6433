#pragma once

#include "core/dataset/flat/flat_header.h"
#include "core/dataset/open_options.h"

namespace dicer::raw {

FlatHeader raw_header(const RawOptions& options);
// Whether one header and one trailer are around the whole array.
bool is_one_frame(const FlatHeader& header);
// Where the first header begins, and how far it is to the next.
int64_t first_frame(const FlatHeader& header);
int64_t framed_bytes(const FlatHeader& header);
// Settles an `auto` extent, and fails unless the file has just the right length.
void fit_raw_to_size(FlatHeader& header, std::string_view name, int64_t size);

} // namespace dicer::raw
