#pragma once

#include "core/dataset/format.h"

namespace dicer::npy {

Format table_row();

} // namespace dicer::npy
