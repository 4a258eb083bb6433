#pragma once

#include "core/dataset/pieces/pieced_file.h"

#include <memory>

namespace dicer::dm {

// With the images that are no thumbnail, numbered from 0.
PiecedFile read_dm_file(const std::shared_ptr<const File>& file);

} // namespace dicer::dm
