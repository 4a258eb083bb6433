#pragma once

#include "core/dataset/inventory.h"
#include "formats/n5/n5_tree.h"

namespace dicer::n5 {

// Every name below the root, less the blocks of the entries with these ids and the attributes that
// the output holds. The other `entries` have been reported as left out.
void take_n5_inventory(const std::shared_ptr<const Store>& store, const std::vector<Entry>& entries,
                       const std::vector<std::string>& ids, Inventory& inventory);

} // namespace dicer::n5
