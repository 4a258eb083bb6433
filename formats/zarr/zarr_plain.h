#pragma once

#include "core/verify/verify.h"
#include "formats/zarr/zarr_array.h"

namespace dicer::zarr {

// Of the chunk or shard with that element.
std::string key_holding(const ZarrArray& array, const Shape& point);

PlainArray zarr_plain(const ZarrArray& array);

// With the padding of dicer's own outputs checked as each chunk is read.
StoredOutput zarr_stored(const ZarrImage& image);

// What shows that files of one of dicer's own outputs are lost or do not belong.
std::vector<std::string> audit_files(const ZarrArray& array);
// Whether any file of its grid is absent, and so reads as fill.
bool lacks_files(const ZarrArray& array);

} // namespace dicer::zarr
