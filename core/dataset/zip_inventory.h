#pragma once

#include "core/dataset/inventory.h"

namespace dicer {

// Lists what a zip file holds beside the current entries that its directory names: other bytes,
// entries that were written again, and a comment other than `usual_comment`.
void take_zip_inventory(const File& file, std::string_view usual_comment, Inventory& inventory);

} // namespace dicer
