#pragma once

#include "core/array/array_info.h"
#include "core/array/layout.h"
#include "core/array/value.h"
#include "core/system/file.h"
#include "core/system/scout.h"

#include <functional>

namespace dicer {

// Fills `out` with a box that is not empty, packed in C order. For one thread.
using PlainRead = std::function<void(const Box& box, Bytes out)>;

// An array as `verify` reads it.
struct PlainArray {
    ArrayInfo info;
    Shape block;                   // boxes made of these are cheap to read
    bool decodes = false;          // reading any of a block costs as much as reading all of it
    int64_t reader_bytes = 0;      // what each reader holds
    int64_t bytes_per_element = 0; // and what it holds for each element of the box
    int64_t shared_bytes = 0;      // what the array itself holds
    std::function<PlainRead()> open;
    std::function<std::string(const Shape& point)> file_of;
    MakeScout scout;
};

PlainArray plain_flat(ArrayInfo info, const std::shared_ptr<const File>& file, const Layout& layout,
                      bool big_endian);

// Gives the whole block at a position in the grid, in C order; nothing if it is not stored.
using DecodeBlock = std::function<ConstBytes(const Shape& index)>;
PlainRead plain_blocks(const Shape& block, const Value& fill, DecodeBlock decode);

} // namespace dicer
