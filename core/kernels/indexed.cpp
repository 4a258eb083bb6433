#include "core/kernels/indexed.h"

#include "core/layout/tiling.h"

#include <algorithm>
#include <utility>

namespace dicer {
namespace {

// Has the compiler make one copy of `loop` for each usual element size.
template <class Loop> void for_element_size(IndexedMove move, const Loop& loop) {
    const auto as = [&](int64_t bytes) __attribute__((always_inline)) {
        move.element_bytes = bytes;
        loop(move);
    };
    switch (move.element_bytes) {
    case 1:
        return as(1);
    case 2:
        return as(2);
    case 4:
        return as(4);
    case 8:
        return as(8);
    default:
        return as(move.element_bytes);
    }
}

} // namespace

void move_levels_first(IndexedMove move) {
    if (move.from.level_stride == move.element_bytes &&
        move.to.level_stride == move.element_bytes) {
        move.element_bytes *= std::exchange(move.levels, 1);
    }
    for_element_size(
        move, [](const IndexedMove& sized) __attribute__((always_inline)) {
            constexpr int64_t lookahead = 8;
            for (int64_t entry = 0; entry < sized.count; ++entry) {
                __builtin_prefetch(
                    sized.source +
                    sized.from.offset(std::min(entry + lookahead, sized.count - 1), 0));
                for (int64_t level = 0; level < sized.levels; ++level) {
                    move_element(sized, entry, level);
                }
            }
        });
}

void move_levels_last(IndexedMove move) {
    for_element_size(
        move, [](const IndexedMove& sized) __attribute__((always_inline)) {
            // A stretch of indices stays in cache for all the levels.
            constexpr int64_t stretch = 256;
            const bool is_gather = sized.from.indices != nullptr && sized.to.indices == nullptr;
            for (int64_t first = 0; first < sized.count; first += stretch) {
                const int64_t end = std::min(first + stretch, sized.count);
                for (int64_t level = 0; level < sized.levels; ++level) {
                    // The same loop twice, so that the usual one has no test inside.
                    for (int64_t entry = first; is_gather && entry < end; ++entry) {
                        move_element(sized, entry, level);
                    }
                    for (int64_t entry = first; !is_gather && entry < end; ++entry) {
                        move_element(sized, entry, level);
                    }
                }
            }
        });
}

void for_each_move(const Shape& shape, size_t axis, int64_t element_bytes, const ConstView& source,
                   Positions from, const View& target, Positions to,
                   const std::function<void(const IndexedMove&)>& visit) {
    // The levels of one call are the target's fastest axes, as far as they flatten on both sides.
    Shape part(shape.size(), 1);
    IndexedMove move{.from = {from.indices, from.first_index, source.strides[axis]},
                     .to = {to.indices, to.first_index, target.strides[axis]},
                     .count = shape[axis],
                     .levels = 1,
                     .element_bytes = element_bytes};
    const AxisOrder order = order_of(target.strides);
    for (auto d = order.rbegin(); d != order.rend(); ++d) {
        if (*d == axis || shape[*d] == 1) {
            continue;
        }
        if (move.levels == 1) {
            move.from.level_stride = source.strides[*d];
            move.to.level_stride = target.strides[*d];
        } else if (source.strides[*d] != move.levels * move.from.level_stride ||
                   target.strides[*d] != move.levels * move.to.level_stride) {
            break;
        }
        part[*d] = shape[*d];
        move.levels *= shape[*d];
    }
    part[axis] = std::max<int64_t>(1, shape[axis]);

    for (const Box& box : Tiling(whole(shape), part)) {
        move.source = source.data + offset_of(box.origin, source.strides);
        move.target = target.data + offset_of(box.origin, target.strides);
        visit(move);
    }
}

void move_indexed(const Shape& shape, size_t axis, int64_t element_bytes, const ConstView& source,
                  Positions from, const View& target, Positions to) {
    for_each_move(shape, axis, element_bytes, source, from, target, to,
                  [](const IndexedMove& move) {
                      move.is_levels_first() ? move_levels_first(move) : move_levels_last(move);
                  });
}

} // namespace dicer
