#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace dicer {

using std::int64_t;
using std::size_t;
using Bytes = std::span<std::byte>;
using ConstBytes = std::span<const std::byte>;

// To the start of `to`, which is long enough. GCC 12's std::ranges::copy moves a span byte by byte.
inline void copy_bytes(ConstBytes from, Bytes to) {
    std::copy(from.begin(), from.end(), to.begin());
}

// One number per axis, outermost first: extents, coordinates or strides.
using Shape = std::vector<int64_t>;

// A permutation of the axes, outermost first.
using AxisOrder = std::vector<size_t>;

inline constexpr size_t max_rank = 32;
inline constexpr int64_t KiB = 1024;
inline constexpr int64_t MiB = 1024 * KiB;
inline constexpr int64_t GiB = 1024 * MiB;

// Far enough below 2^63 that sums of a few sizes cannot overflow.
inline constexpr int64_t max_array_bytes = int64_t{1} << 60;

// Of any one file of metadata or settings.
inline constexpr int64_t max_metadata_bytes = 64 * MiB;

struct Box {
    Shape origin;
    Shape shape;

    int64_t end(size_t axis) const { return origin[axis] + shape[axis]; }
};

// Both fail, rather than wrap, past `max_array_bytes`.
int64_t checked_product(int64_t a, int64_t b);
int64_t element_count(const Shape& shape);

constexpr int64_t ceil_div(int64_t a, int64_t b) { return a / b + (a % b != 0 ? 1 : 0); }
constexpr int64_t round_up(int64_t a, int64_t multiple) { return ceil_div(a, multiple) * multiple; }

// How many blocks cover `shape` along each axis.
Shape grid_shape(const Shape& shape, const Shape& block);

// The product along each axis: the corner of block `index`, for one.
Shape scaled(Shape index, const Shape& block);

// `block` cut down to `shape`, but at least 1 along each axis.
Shape clamp_to(Shape block, const Shape& shape);

Box whole(const Shape& shape);
AxisOrder c_order(size_t rank);
AxisOrder fortran_order(size_t rank);
AxisOrder inverse(const AxisOrder& order);
bool is_axis_order(const AxisOrder& order, size_t rank);

// result[d] = values[order[d]], as numpy's transpose.
template <class T> std::vector<T> permuted(const std::vector<T>& values, const AxisOrder& order) {
    std::vector<T> result;
    result.reserve(order.size());
    for (const size_t axis : order) {
        result.push_back(values[axis]);
    }
    return result;
}

std::string to_text(const Shape& shape, std::string_view separator = ",");

} // namespace dicer
