#include "core/array/layout.h"

#include <algorithm>

namespace dicer {

Shape packed_strides(const Shape& shape, int64_t element_bytes, const AxisOrder& order) {
    Shape strides(shape.size());
    int64_t stride = element_bytes;
    for (size_t i = order.size(); i-- > 0;) {
        strides[order[i]] = stride;
        stride = checked_product(stride, std::max<int64_t>(1, shape[order[i]]));
    }
    return strides;
}

Shape packed_strides(const Shape& shape, int64_t element_bytes) {
    return packed_strides(shape, element_bytes, c_order(shape.size()));
}

AxisOrder order_of(const Shape& strides) {
    AxisOrder order = c_order(strides.size());
    std::ranges::stable_sort(order, [&](size_t a, size_t b) { return strides[a] > strides[b]; });
    return order;
}

Layout strided_layout(const Shape& shape, Shape strides, int64_t offset) {
    return {offset, clamp_to(shape, shape), Shape(shape.size(), 0), std::move(strides)};
}

Layout tiled_layout(const Shape& shape, const Shape& tile, int64_t element_bytes,
                    const AxisOrder& order, int64_t offset) {
    const int64_t tile_bytes = checked_product(element_count(tile), element_bytes);
    return {offset, tile, packed_strides(grid_shape(shape, tile), tile_bytes, order),
            packed_strides(tile, element_bytes, order)};
}

} // namespace dicer
