#pragma once

#include "core/dataset/storage.h"
#include "formats/zarr/zarr_array.h"

namespace dicer::zarr {

Storage zarr_storage(const ZarrArray& array);

} // namespace dicer::zarr
