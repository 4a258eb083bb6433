#pragma once

#include "formats/hdf5/h5.h"

namespace dicer::hdf5 {

// Has the library read by URL, through dicer's own ranged requests.
void use_remote_driver(const H5Id& file_access);

} // namespace dicer::hdf5
