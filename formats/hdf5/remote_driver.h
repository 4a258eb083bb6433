#pragma once

#include "formats/hdf5/h5.h"

#include <functional>
#include <optional>

namespace dicer::hdf5 {

// Has the library read by URL, through dicer's own ranged requests.
void use_remote_driver(const H5Id& file_access);

// Runs `read`, a call of the library on a file of that driver which fetches `size` bytes of raw
// data, and returns where they lie in place of reading them. Empty if it fails. Needs the library's
// lock.
std::optional<int64_t> address_of_raw_read(size_t size, const std::function<herr_t()>& read);

} // namespace dicer::hdf5
