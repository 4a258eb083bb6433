#pragma once

#include "core/dataset/json.h"

namespace dicer {

// A code such as "<u2", or the list of a record's fields, as npy and Zarr v2 write them.
StoredType numpy_type(const Json& type);

} // namespace dicer
