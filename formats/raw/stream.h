#pragma once

#include "core/dataset/dataset.h"
#include "core/dataset/flat/flat_header.h"

namespace dicer::raw {

// Frames that are read from a pipe as they come.
Dataset open_stream(std::shared_ptr<const File> input, FlatHeader header);

} // namespace dicer::raw
