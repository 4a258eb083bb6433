#pragma once

#include "core/array/array_info.h"

#include <memory>

namespace dicer {

class Intake;

// What the user says of data that has no header.
struct RawOptions {
    ArrayInfo info; // an `auto` extent is a large bound here
    bool big_endian = false;
    int64_t skip = 0;
    std::optional<int64_t> row_bytes;
    std::shared_ptr<Intake> intake; // set if nothing that is read from a pipe may be lost
};

// Which array of a file to read.
struct OpenOptions {
    std::string array; // empty for the usual one
    size_t level = 0;
    std::optional<RawOptions> raw;
    bool lenient = false;     // what does not add up is assumed, said, and noted as not covered
    bool lists_parts = false; // for --array all: stored arrays that form one are entries each
    bool as_plate = false;    // --plate: all the fields are taken, each in its well
};

// "auto,512,512" or "t=10,y=512,x=512".
ArrayInfo parse_raw_shape(const std::string& text, const ElementType& type);

} // namespace dicer
