#pragma once

#include "core/array/layout.h"

namespace dicer {

// Borrowed elements in memory. `data` is the first element, and strides are in bytes.
template <class Byte> struct BasicView {
    Byte* data = nullptr;
    Shape strides;

    // The view that starts at `point`, where this one starts at `origin`.
    BasicView from(const Shape& point, const Shape& origin) const {
        Byte* first = data;
        for (size_t d = 0; d < strides.size(); ++d) {
            first += (point[d] - origin[d]) * strides[d];
        }
        return {first, strides};
    }

    BasicView<const std::byte> read_only() const { return {data, strides}; }
};

using View = BasicView<std::byte>;
using ConstView = BasicView<const std::byte>;

int64_t offset_of(const Shape& point, const Shape& strides);
int64_t offset_of(const Shape& point, const Layout& layout);

// From the start of a box's first element to the end of its last. `shape` is not empty.
int64_t span_bytes(Shape shape, int64_t element_bytes, const Shape& strides);

// The largest leading part of `shape` that lies without gaps under both sets of strides.
Shape common_run(const Shape& shape, int64_t element_bytes, const Shape& first,
                 const Shape& second);

} // namespace dicer
