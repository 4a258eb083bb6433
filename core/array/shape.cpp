#include "core/array/shape.h"

#include "core/array/error.h"

#include <algorithm>
#include <numeric>

namespace dicer {

int64_t checked_product(int64_t a, int64_t b) {
    int64_t product = 0;
    if (a < 0 || b < 0 || __builtin_mul_overflow(a, b, &product) || product > max_array_bytes) {
        fail("a size of {} x {} is past the limit of 2^60", a, b);
    }
    return product;
}

int64_t element_count(const Shape& shape) {
    return std::accumulate(shape.begin(), shape.end(), int64_t{1}, checked_product);
}

Shape grid_shape(const Shape& shape, const Shape& block) {
    Shape grid(shape.size());
    std::ranges::transform(shape, block, grid.begin(), ceil_div);
    return grid;
}

Shape scaled(Shape index, const Shape& block) {
    std::ranges::transform(index, block, index.begin(), std::multiplies{});
    return index;
}

Shape clamp_to(Shape block, const Shape& shape) {
    for (size_t d = 0; d < block.size(); ++d) {
        block[d] = std::max<int64_t>(1, std::min(block[d], shape[d]));
    }
    return block;
}

Box whole(const Shape& shape) { return {Shape(shape.size(), 0), shape}; }

AxisOrder c_order(size_t rank) {
    AxisOrder order(rank);
    std::iota(order.begin(), order.end(), 0);
    return order;
}

AxisOrder fortran_order(size_t rank) {
    AxisOrder order = c_order(rank);
    std::ranges::reverse(order);
    return order;
}

AxisOrder inverse(const AxisOrder& order) {
    AxisOrder result(order.size());
    for (size_t d = 0; d < order.size(); ++d) {
        result[order[d]] = d;
    }
    return result;
}

bool is_axis_order(const AxisOrder& order, size_t rank) {
    return std::ranges::is_permutation(order, c_order(rank));
}

std::string to_text(const Shape& shape, std::string_view separator) {
    std::string text;
    for (const int64_t extent : shape) {
        text += fmt::format("{}{}", text.empty() ? "" : separator, extent);
    }
    return text;
}

} // namespace dicer
