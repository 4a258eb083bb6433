#pragma once

#include "core/dataset/inventory.h"
#include "formats/zarr/zarr_tree.h"

namespace dicer::zarr {

// Of every name in the store, once the entries with these ids have been compared.
void take_zarr_inventory(const ZarrTree& tree, const std::vector<std::string>& ids,
                         Inventory& inventory);

} // namespace dicer::zarr
