#pragma once

#include "core/dataset/format.h"

namespace dicer::nd2 {

Format table_row();

} // namespace dicer::nd2
