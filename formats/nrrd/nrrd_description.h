#pragma once

#include "core/dataset/description.h"
#include "formats/nrrd/nrrd_header.h"

namespace dicer::nrrd {

// Shape, type, axes and metadata.
Description describe_nrrd(const NrrdHeader& header);

} // namespace dicer::nrrd
