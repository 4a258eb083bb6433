#pragma once

#include "core/dataset/format.h"

namespace dicer::lif {

Format table_row();

} // namespace dicer::lif
