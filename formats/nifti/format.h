#pragma once

#include "core/dataset/format.h"

namespace dicer::nifti {

Format table_row();

} // namespace dicer::nifti
