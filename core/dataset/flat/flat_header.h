#pragma once

#include "core/array/layout.h"
#include "core/dataset/description.h"

namespace dicer {

// An array that lies in one file, uncompressed.
struct FlatHeader {
    Description description;
    Layout layout;
    bool big_endian = false;
};

// Fails if the file is too short for the array, and notes what it holds beyond it.
void check_length(FlatHeader& header, const File& file);

} // namespace dicer
