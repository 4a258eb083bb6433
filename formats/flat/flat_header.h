#pragma once

#include "core/array/layout.h"
#include "formats/description.h"

namespace dicer {

// An array that lies in one file, uncompressed.
struct FlatHeader {
    Description description;
    Layout layout;
    bool big_endian = false;
};

// From --shape, --dtype, --skip and --row-bytes. An `auto` extent comes back as a large bound.
FlatHeader raw_header(const OpenOptions& options);

// Settles an `auto` extent, and fails unless the file has just the right length.
void fit_raw_to_size(FlatHeader& header, std::string_view name, int64_t size);

// Fails if the file is too short for the array, and notes what it holds beyond it.
void check_length(FlatHeader& header, const File& file);

// A code such as "<u2", or the list of a record's fields.
StoredType numpy_type(const Json& type);
FlatHeader read_npy_header(const File& file);

// Padded to `size` bytes if it is shorter.
std::string npy_header_text(const ArrayInfo& info, size_t size);

} // namespace dicer
