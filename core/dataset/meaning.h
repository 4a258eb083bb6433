// Fills in `Description::meaning`.
#pragma once

#include "core/dataset/description.h"

namespace dicer {

// Each adds the members of an object to its part; an empty one adds nothing.
void add_intensity_scaling(Description& description, const Json& terms);
void add_orientation(Description& description, const Json& terms);

// Null if there is none.
const Json& intensity_scaling(const Description& description);
const Json& orientation(const Description& description);

// Those attributes of an HDF5 or Zarr array that scale its values, by any common convention.
Json scaling_attributes(const Json& attributes);

} // namespace dicer
