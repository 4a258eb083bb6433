#pragma once

#include "core/dataset/format.h"

namespace dicer::nrrd {

Format table_row();

} // namespace dicer::nrrd
