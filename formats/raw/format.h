#pragma once

#include "core/dataset/format.h"

namespace dicer::raw {

Format table_row();

} // namespace dicer::raw
