#pragma once

#include "core/system/file.h"
#include "formats/hdf5/h5.h"

namespace dicer {

H5Id open_hdf5_file(const Path& path);

// The paths of the file's datasets that have at least one axis and hold no text.
std::vector<std::string> list_datasets(const H5Id& file, std::vector<std::string>& broken_links);

Path file_of(hid_t object);

// The files behind a virtual dataset. The library would read a missing one as fill, in silence.
std::vector<Path> virtual_sources(const H5Id& dataset, int depth = 0);

} // namespace dicer
