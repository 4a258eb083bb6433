// OME-Zarr 0.6 has its axes in named coordinate systems, and its transformations between those.
#pragma once

#include "core/dataset/json.h"

namespace dicer::zarr {

// One entry of `multiscales` as 0.5 would have it, in the system that its levels lead to. The ways
// on to other systems are under `otherTransformations`. An older entry stays as it is.
Json in_own_system(Json image);

} // namespace dicer::zarr
