#pragma once

#include "core/dataset/pieces/pieced_file.h"

#include <memory>

namespace dicer::lif {

// With an image for each of the project's, or for each of its tiles.
PiecedFile read_lif_file(const std::shared_ptr<const File>& file, bool lenient);

} // namespace dicer::lif
