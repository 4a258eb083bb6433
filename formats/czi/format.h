#pragma once

#include "core/dataset/format.h"

namespace dicer::czi {

Format table_row();

} // namespace dicer::czi
