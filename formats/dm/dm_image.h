#pragma once

#include "core/dataset/pieces/pieced_file.h"
#include "formats/dm/dm_tags.h"

#include <memory>

namespace dicer::dm {

// `image` is an entry of the tree's `ImageList`. The axes are in their stored order.
PiecedImage read_dm_image(const std::shared_ptr<const File>& file, const TagTree& tree,
                          const Json& image);

bool is_colour_image(const Json& image);

} // namespace dicer::dm
