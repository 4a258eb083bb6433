#include "core/layout/tiling.h"

#include <algorithm>
#include <numeric>

namespace dicer {

Box intersection(const Box& a, const Box& b) {
    Box common = a;
    for (size_t d = 0; d < a.shape.size(); ++d) {
        common.origin[d] = std::max(a.origin[d], b.origin[d]);
        common.shape[d] = std::max<int64_t>(0, std::min(a.end(d), b.end(d)) - common.origin[d]);
    }
    return common;
}

Tiling::Tiling(Box box, Shape tile, AxisOrder order, Shape anchor)
    : box_(std::move(box)), tile_(std::move(tile)), order_(std::move(order)),
      start_(std::move(anchor)), counts_(tile_.size()) {
    for (size_t d = 0; d < tile_.size(); ++d) {
        const int64_t inset = ((box_.origin[d] - start_[d]) % tile_[d] + tile_[d]) % tile_[d];
        start_[d] = box_.origin[d] - inset;
        counts_[d] = box_.shape[d] == 0 ? 0 : ceil_div(inset + box_.shape[d], tile_[d]);
    }
    size_ = element_count(counts_);
}

Tiling::Tiling(const Box& box, Shape tile)
    : Tiling(box, std::move(tile), c_order(box.shape.size()), box.origin) {}

Box Tiling::operator[](int64_t number) const {
    Box tile = box_;
    for (size_t i = order_.size(); i-- > 0;) {
        const size_t d = order_[i];
        const int64_t corner = start_[d] + number % counts_[d] * tile_[d];
        number /= counts_[d];
        tile.origin[d] = std::max(corner, box_.origin[d]);
        tile.shape[d] = std::min(corner + tile_[d], box_.end(d)) - tile.origin[d];
    }
    return tile;
}

Tiling blocks_in(const Box& box, const Shape& block) {
    return {box, block, c_order(block.size()), Shape(block.size(), 0)};
}

Shape block_index(const Shape& point, const Shape& block) {
    Shape index(point.size());
    std::ranges::transform(point, block, index.begin(), std::divides{});
    return index;
}

Shape grown(Shape unit, const Shape& limit, const AxisOrder& order, int64_t elements) {
    unit = clamp_to(std::move(unit), limit);
    for (size_t i = order.size(); i-- > 0;) {
        const size_t d = order[i];
        const int64_t room = elements / (element_count(unit) / unit[d]);
        if (room < limit[d]) {
            unit[d] *= std::max<int64_t>(1, room / unit[d]);
            break;
        }
        unit[d] = std::max<int64_t>(1, limit[d]);
    }
    return unit;
}

Shape common_multiple(Shape a, const Shape& b, const Shape& limit) {
    for (size_t d = 0; d < a.size(); ++d) {
        const int64_t factor = a[d] / std::gcd(a[d], b[d]);
        a[d] = factor > limit[d] / b[d] ? std::max<int64_t>(1, limit[d]) : factor * b[d];
    }
    return a;
}

Shape as_slab(Shape block, const Shape& shape, const AxisOrder& order) {
    bool inside = false;
    for (const size_t d : order) {
        block[d] = inside ? std::max<int64_t>(1, shape[d]) : block[d];
        inside = inside || block[d] > 1;
    }
    return block;
}

} // namespace dicer
