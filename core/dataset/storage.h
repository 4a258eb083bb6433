// Where a source's files keep its elements, so that --keep need not store those bytes again.
#pragma once

#include "core/array/element_type.h"
#include "core/array/layout.h"
#include "core/array/recipe.h"
#include "core/array/stack.h"

#include <functional>
#include <string>

namespace dicer {

// Bytes of one file that hold a box of an array.
struct StoredRange {
    std::string file;
    int64_t offset = 0; // of the box's first element, or of its compressed form
    Box box;            // within the array
    // Set if the elements lie there as they are, this many bytes apart along each axis. What lies
    // between them is no part of the range.
    Shape strides;
    bool big_endian = false;
    int64_t compressed_bytes = 0; // otherwise
};

using VisitRange = std::function<void(const StoredRange&)>;
// Visits them in any order. It may leave any out, but none may be wrong.
using Storage = std::function<void(const VisitRange&)>;

// The part of a block that lies within an array of this shape.
Box inside(Box block, const Shape& shape);

Storage flat_storage(std::string file, const Shape& shape, Layout layout, bool big_endian);

// Each of these is empty if its argument is.
Storage reordered(Storage inner, AxisOrder order);
Storage without_compressed(Storage inner);
// Also if the recipe moves or changes elements.
Storage following(Storage inner, const ElementType& type, const Recipe& recipe);
Storage stacked(const Stack& stack, std::function<Storage(int64_t number)> member);

} // namespace dicer
