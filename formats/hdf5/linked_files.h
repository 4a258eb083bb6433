// The other files that an HDF5 file names.
#pragma once

#include "formats/hdf5/h5.h"

#include <optional>
#include <string>
#include <vector>

namespace dicer::hdf5 {

// By its external links, external storage and virtual datasets. Those that are missing are left
// out.
std::vector<Path> linked_files(const Path& path);

// Where the library looks: as named, beside the file that names it, and in the current folder. For
// a remote file, only beside it.
std::optional<Path> find_linked_file(const Path& name, const Path& naming_file);

// A stretch of a plain file that holds some of a dataset's elements.
struct ExternalPiece {
    Path name; // as the dataset gives it
    Path path; // where the library looks
    int64_t offset = 0;
    int64_t bytes = 0; // none if the dataset ends before this piece
};
std::vector<ExternalPiece> external_pieces(const H5Id& dataset);

struct VirtualSource {
    std::string file; // "." for the virtual dataset's own
    std::string dataset;
};
VirtualSource virtual_source(const H5Id& creation, size_t number);

} // namespace dicer::hdf5
