#pragma once

#include "core/dataset/pieces/pieced_file.h"

#include <memory>

namespace dicer::nd2 {

// With an image for each position, in the order t, c, z, y, x.
PiecedFile read_nd2_file(const std::shared_ptr<const File>& file, bool lenient);

} // namespace dicer::nd2
