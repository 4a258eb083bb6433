#pragma once

#include "core/dataset/dataset.h"
#include "formats/blob/descriptor.h"

namespace dicer::blob {

Dataset blob_dataset(const Blob& blob, size_t level, const std::shared_ptr<const File>& file);
// Where one part of a level lies: its payloads or elements, or else its selectors.
Layout part_layout(const Blob& blob, size_t level, bool selectors);

} // namespace dicer::blob
