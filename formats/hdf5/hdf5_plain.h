#pragma once

#include "core/verify/plain_array.h"
#include "formats/hdf5/hdf5_array.h"

namespace dicer::hdf5 {

PlainArray hdf5_plain(const std::shared_ptr<const Hdf5Array>& array, bool checks_padding);

} // namespace dicer::hdf5
