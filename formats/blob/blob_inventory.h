#pragma once

#include "core/dataset/inventory.h"
#include "formats/blob/descriptor.h"

namespace dicer::blob {

// `path` is the descriptor or the storage. A view is only its descriptor, as it owns no storage.
void take_blob_inventory(const Path& path, const Blob& blob,
                         const std::shared_ptr<const File>& storage, Inventory& inventory);

} // namespace dicer::blob
