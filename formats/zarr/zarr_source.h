#pragma once

#include "core/pipeline/source.h"
#include "formats/zarr/zarr_array.h"

namespace dicer {

Source zarr_source(const ZarrArray& array);

} // namespace dicer
