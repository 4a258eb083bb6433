// What a dataset needs when its file is remote.
#pragma once

#include "core/system/scout.h"
#include "formats/hdf5/hdf5_array.h"

#include <functional>
#include <memory>

namespace dicer::hdf5 {

// Empty for a local dataset, and for one whose elements lie in other files.
MakeScout hdf5_scout(const std::shared_ptr<const Hdf5Array>& array);

// Reads the bytes that a dataset keeps in plain files, as one run. What those lack is zero. Needs
// the library's lock, which the result does not.
std::function<void(int64_t offset, Bytes out)> external_bytes(const H5Id& dataset);

} // namespace dicer::hdf5
