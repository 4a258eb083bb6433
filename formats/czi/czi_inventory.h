#pragma once

#include "core/dataset/inventory.h"
#include "formats/czi/czi_description.h"

#include <vector>

namespace dicer::czi {

// Lists what is left of the file once these images are proved. The container lists the other
// images and the slide's photos itself.
void take_czi_inventory(const Document& document, const std::vector<ImageRequest>& proved,
                        Inventory& inventory);

} // namespace dicer::czi
