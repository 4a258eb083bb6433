#pragma once

#include "core/dataset/container.h"
#include "core/dataset/open_options.h"
#include "core/dataset/pieces/pieced_file.h"
#include "core/system/resources.h"

namespace dicer {

// Where there are several images, none is the usual one.
Container pieced_container(const Path& path, PiecedFile pieced, const OpenOptions& options,
                           const Resources& resources);

} // namespace dicer
