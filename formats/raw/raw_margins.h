// The bytes around the frames of raw data.
#pragma once

#include "core/dataset/flat/flat_header.h"
#include "core/dataset/margins.h"
#include "formats/raw/stream.h"

#include <memory>
#include <vector>

namespace dicer::raw {

Margins file_margins(const FlatHeader& header, const std::shared_ptr<const File>& file);

// From now on, the margins among the bytes that are read from `input` are copied to a temporary
// file.
std::vector<Margin> log_margins(StreamInput& input, const FlatHeader& header);

} // namespace dicer::raw
