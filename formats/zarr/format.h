#pragma once

#include "core/dataset/format.h"

namespace dicer::zarr {

Format table_row();

} // namespace dicer::zarr
