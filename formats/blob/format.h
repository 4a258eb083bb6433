#pragma once

#include "core/dataset/format.h"

namespace dicer::blob {

Format table_row();

} // namespace dicer::blob
