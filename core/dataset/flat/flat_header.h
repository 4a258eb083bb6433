#pragma once

#include "core/array/layout.h"
#include "core/dataset/description.h"
#include "core/dataset/open_options.h"

namespace dicer {

// What the bytes before an array are.
enum class Prefix {
    unknown,
    structure, // the description says all that they do
    metadata,  // the description keeps them as `header_hex`
    skipped,   // likewise, but they might be anything
};

// An array that lies in one file, uncompressed.
struct FlatHeader {
    Description description;
    Layout layout;
    bool big_endian = false;
    Prefix prefix = Prefix::unknown;
    Framing framing; // the layout steps over these bytes
};

// Fails if the file is too short for the array, and notes what it holds beyond it.
void check_length(FlatHeader& header, const File& file);

} // namespace dicer
