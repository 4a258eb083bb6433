#pragma once

#include "core/dataset/inventory.h"

namespace dicer {

// A size or an offset with this value is given in the ZIP64 field instead.
inline constexpr uint32_t in_extra_field = 0xffffffff;

// Lists what a zip file holds beside the current entries that its directory names: other bytes,
// entries that were written again, and a comment other than `usual_comment`.
void take_zip_inventory(const File& file, std::string_view usual_comment, Inventory& inventory);

} // namespace dicer
