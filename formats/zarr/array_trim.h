#pragma once

#include "formats/zarr/array_writer.h"

namespace dicer::zarr {

// Removes the chunks that begin at or past `frames` along `axis`, from the files that span that
// frame. Returns how many files went whole.
int64_t trim_frames(const ArrayPlace& place, size_t axis, int64_t frames);

} // namespace dicer::zarr
