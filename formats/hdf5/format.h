#pragma once

#include "core/dataset/format.h"

namespace dicer::hdf5 {

Format table_row();

} // namespace dicer::hdf5
