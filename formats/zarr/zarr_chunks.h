#pragma once

#include "core/pipeline/copy/stored_chunks.h"
#include "formats/zarr/zarr_array.h"

namespace dicer::zarr {

StoredChunks zarr_chunks(const ZarrArray& array);

} // namespace dicer::zarr
