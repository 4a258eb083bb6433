#pragma once

#include "core/dataset/format.h"

namespace dicer::n5 {

Format table_row();

} // namespace dicer::n5
