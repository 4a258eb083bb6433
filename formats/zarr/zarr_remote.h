// What an array needs when its store is remote.
#pragma once

#include "core/store/opening_ahead.h"
#include "core/system/scout.h"
#include "formats/zarr/zarr_array.h"

namespace dicer::zarr {

// The keys of its chunks or shards, in C order.
KeyList file_keys(const ZarrArray& array);

// Empty for a local array.
MakeScout zarr_scout(const ZarrArray& array);

// For an array of version 2 that does not state its separator, in a store that cannot be listed.
void find_separator(ZarrArray& array);

} // namespace dicer::zarr
