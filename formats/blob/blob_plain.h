#pragma once

#include "core/verify/verify.h"
#include "formats/blob/descriptor.h"

namespace dicer::blob {

PlainArray blob_plain(const Blob& blob, size_t level, const std::shared_ptr<const File>& file);
StoredOutput blob_stored(const Blob& blob, const std::shared_ptr<const File>& file);

} // namespace dicer::blob
