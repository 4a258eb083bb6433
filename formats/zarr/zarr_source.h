#pragma once

#include "core/array/layout.h"
#include "core/pipeline/source.h"
#include "formats/zarr/zarr_array.h"

namespace dicer::zarr {

Source zarr_source(const ZarrArray& array);

// The same, but large Blosc chunks that span the array's rows and have no checksum are read a few
// rows at a time. Whole planes then need not be held until a layer of cubes is complete.
Source zarr_source_by_rows(const ZarrArray& array);

// Within the array's folder, of the file at this position in its grid.
std::string chunk_key(const ZarrArray& array, const Shape& file);
// From a position in the grid of chunks to the entry in its file.
Layout entry_layout(const ZarrArray& array);

} // namespace dicer::zarr
