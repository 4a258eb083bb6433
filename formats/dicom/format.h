#pragma once

#include "core/dataset/format.h"

namespace dicer::dicom {

Format table_row();

} // namespace dicer::dicom
