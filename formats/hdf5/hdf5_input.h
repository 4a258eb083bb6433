#pragma once

#include "core/dataset/container.h"

namespace dicer::hdf5 {

// `array` is --array: a path within the file sets Imaris and BigDataViewer aside.
Container open_hdf5(const Path& path, const std::string& array);

} // namespace dicer::hdf5
