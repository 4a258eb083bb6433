// The library reads elements that lie in another file, and are not there, as fill, in silence.
// These find them. Every call needs the library's lock.
#pragma once

#include "formats/hdf5/h5.h"

#include <cstddef>
#include <string>
#include <vector>

namespace dicer::hdf5 {

// Files of external storage that are missing or too short.
std::vector<std::string> cut_external_files(const H5Id& dataset);

// Whether `source` has all that this mapping of a virtual dataset takes from it.
bool holds_mapping(const H5Id& source, const H5Id& creation, size_t mapping);

// Whether a virtual dataset that grows with its sources has one that is missing, or ends before
// the others. It must not be open, or the library would go by that one's settings.
bool has_gap_in_sources(const H5Id& file, const std::string& path);

} // namespace dicer::hdf5
