#pragma once

#include "core/dataset/byte_ledger.h"
#include "core/dataset/flat/flat_header.h"

namespace dicer {

// Lists the bytes outside the array: what the description keeps as `header_hex` if the output
// lacks it, and whatever else is neither parsed nor zero.
void take_flat_inventory(const FlatHeader& header, const File& file, Inventory& inventory);
// Only the first of those, for values that are in another file or gzipped.
void note_kept_header(const Description& description, const std::string& name,
                      Inventory& inventory);

} // namespace dicer
