#pragma once

#include "core/dataset/storage.h"
#include "formats/hdf5/hdf5_array.h"

namespace dicer::hdf5 {

// Compact and external storage are left out, and so are types that the library has to convert.
Storage hdf5_storage(std::shared_ptr<const Hdf5Array> array);

} // namespace dicer::hdf5
