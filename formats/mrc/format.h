#pragma once

#include "core/dataset/format.h"

namespace dicer::mrc {

Format table_row();

} // namespace dicer::mrc
