#include "core/layout/view.h"

#include <numeric>

#include <algorithm>

namespace dicer {

int64_t offset_of(const Shape& point, const Shape& strides) {
    return std::inner_product(point.begin(), point.end(), strides.begin(), int64_t{0});
}

int64_t offset_of(const Shape& point, const Layout& layout) {
    int64_t offset = layout.offset;
    for (size_t d = 0; d < point.size(); ++d) {
        offset += point[d] / layout.tile[d] * layout.tile_strides[d] +
                  point[d] % layout.tile[d] * layout.strides[d];
    }
    return offset;
}

int64_t span_bytes(Shape shape, int64_t element_bytes, const Shape& strides) {
    std::ranges::for_each(shape, [](int64_t& extent) { --extent; });
    return offset_of(shape, strides) + element_bytes;
}

Shape common_run(const Shape& shape, int64_t element_bytes, const Shape& first,
                 const Shape& second) {
    Shape run(shape.size(), 1);
    const AxisOrder order = order_of(first);
    int64_t bytes = element_bytes;
    for (size_t i = order.size(); i-- > 0;) {
        const size_t d = order[i];
        if (shape[d] > 1) {
            if (first[d] != bytes || second[d] != bytes) {
                break;
            }
            run[d] = shape[d];
            bytes *= shape[d];
        }
    }
    return run;
}

} // namespace dicer
