#pragma once

#include "core/system/file.h"
#include "formats/hdf5/h5.h"

namespace dicer {

H5Id open_hdf5_file(const Path& path);

// Paths within a file.
struct Hdf5Contents {
    std::vector<std::string> arrays;
    std::vector<std::string> other_datasets; // text, single numbers, and the scales of axes
    std::vector<std::string> broken_links;
};

Hdf5Contents list_contents(const H5Id& file);

Path file_of(hid_t object);

// The files behind a virtual dataset. The library would read a missing one as fill, in silence.
std::vector<Path> virtual_sources(const H5Id& dataset, int depth = 0);

} // namespace dicer
