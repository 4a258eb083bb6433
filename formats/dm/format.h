#pragma once

#include "core/dataset/format.h"

namespace dicer::dm {

Format table_row();

} // namespace dicer::dm
