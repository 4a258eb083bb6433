#pragma once

#include "core/dataset/format.h"

namespace dicer::tiff {

Format table_row();

} // namespace dicer::tiff
