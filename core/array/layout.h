#pragma once

#include "core/array/shape.h"

namespace dicer {

// Where a file keeps an array's elements, uncompressed. Element i lies at
//   offset + sum of (i_d / tile_d) * tile_strides_d + (i_d % tile_d) * strides_d,
// all in bytes.
struct Layout {
    int64_t offset = 0;
    Shape tile;
    Shape tile_strides;
    Shape strides;

    bool operator==(const Layout&) const = default;
};

// Strides for elements without gaps, with the axes nested as `order` says.
Shape packed_strides(const Shape& shape, int64_t element_bytes, const AxisOrder& order);
Shape packed_strides(const Shape& shape, int64_t element_bytes);

// The axes from the largest stride to the smallest.
AxisOrder order_of(const Shape& strides);

// One tile holds the whole array.
Layout strided_layout(const Shape& shape, Shape strides, int64_t offset);

// Whole padded tiles, one after another; `order` nests the axes within a tile and among them.
Layout tiled_layout(const Shape& shape, const Shape& tile, int64_t element_bytes,
                    const AxisOrder& order, int64_t offset);

} // namespace dicer
