#pragma once

#include "core/array/shape.h"

namespace dicer {

// Empty along some axis if the boxes do not meet.
Box intersection(const Box& a, const Box& b);

// A box cut along the lines of a regular grid, as a sequence that is never stored.
class Tiling {
public:
    Tiling() = default;
    // Grid lines pass through `anchor`. Tiles come with the axes nested as `order` says.
    Tiling(Box box, Shape tile, AxisOrder order, Shape anchor);
    // In C order, with grid lines through the box's own corner.
    Tiling(const Box& box, Shape tile);

    int64_t size() const { return size_; }
    Box operator[](int64_t number) const;

    struct Iterator {
        const Tiling* tiling;
        int64_t number;

        Box operator*() const { return (*tiling)[number]; }
        void operator++() { ++number; }
        bool operator==(const Iterator&) const = default;
    };
    Iterator begin() const { return {this, 0}; }
    Iterator end() const { return {this, size_}; }

private:
    Box box_;
    Shape tile_;
    AxisOrder order_;
    Shape start_; // the corner of the first tile, before it is cut to the box
    Shape counts_;
    int64_t size_ = 0;
};

// The parts of `box` that fall into each block of a grid that starts at the array's origin.
Tiling blocks_in(const Box& box, const Shape& block);

// The position in a grid of `block`s of the one that holds `point`.
Shape block_index(const Shape& point, const Shape& block);

// `unit` multiplied, innermost axis of `order` first, as far as `limit` and `elements` allow.
Shape grown(Shape unit, const Shape& limit, const AxisOrder& order, int64_t elements);

// Per axis, the least common multiple, or `limit` where that is less.
Shape common_multiple(Shape a, const Shape& b, const Shape& limit);

// `block` widened so that a walk over such blocks meets the elements in `order` without a jump.
Shape as_slab(Shape block, const Shape& shape, const AxisOrder& order);

} // namespace dicer
