#include "core/verify/packed.h"

#include <algorithm>
#include <cstring>

namespace dicer {
namespace {

// With a constant `bytes` this inlines to one move per element.
inline void pick(const std::byte* from, int64_t stride, int64_t count, std::byte* to,
                 size_t bytes) {
    for (int64_t i = 0; i < count; ++i, from += stride, to += bytes) {
        std::memcpy(to, from, bytes);
    }
}

} // namespace

Shape unravel(int64_t number, const Shape& shape) {
    Shape point(shape.size());
    for (size_t d = shape.size(); d-- > 0;) {
        point[d] = number % shape[d];
        number /= shape[d];
    }
    return point;
}

int64_t ravel(const Shape& point, const Box& box) {
    int64_t number = 0;
    for (size_t d = 0; d < point.size(); ++d) {
        number = number * box.shape[d] + point[d] - box.origin[d];
    }
    return number;
}

Box overlap(const Box& a, const Box& b) {
    Box both;
    for (size_t d = 0; d < a.shape.size(); ++d) {
        const int64_t start = std::max(a.origin[d], b.origin[d]);
        both.origin.push_back(start);
        both.shape.push_back(std::max(start, std::min(a.end(d), b.end(d))) - start);
    }
    return both;
}

int64_t tile_count(const Box& box, const Shape& tile) {
    return element_count(grid_shape(box.shape, tile));
}

Box nth_tile(const Box& box, const Shape& tile, int64_t number) {
    Shape corner = unravel(number, grid_shape(box.shape, tile));
    for (size_t d = 0; d < corner.size(); ++d) {
        corner[d] = box.origin[d] + corner[d] * tile[d];
    }
    return overlap({corner, tile}, box);
}

void for_each_common_run(const Box& a, const Box& b, const VisitRun& visit) {
    const Box both = overlap(a, b);
    const int64_t total = element_count(both.shape);
    size_t outer = both.shape.size() - 1;
    int64_t run = both.shape[outer];
    while (outer > 0 && both.shape[outer] == a.shape[outer] && a.shape[outer] == b.shape[outer]) {
        run *= both.shape[--outer];
    }
    Shape point = both.origin;
    for (int64_t done = 0; done < total; done += run) {
        visit(ravel(point, a), ravel(point, b), run);
        for (size_t d = outer; d-- > 0 && ++point[d] == both.end(d);) {
            point[d] = both.origin[d];
        }
    }
}

void copy_overlap(const Box& from_box, ConstBytes from, const Box& to_box, Bytes to,
                  int64_t element_bytes) {
    const Box both = overlap(from_box, to_box);
    const size_t rank = both.shape.size();
    const int64_t from_step = from_box.shape.back() * element_bytes;
    const int64_t to_step = to_box.shape.back() * element_bytes;
    if (rank > 1 && both.shape.back() == 1 && from_step != to_step) { // a column at a time
        Shape column(rank, 1);
        column[rank - 2] = std::max<int64_t>(1, both.shape[rank - 2]);
        for (int64_t n = 0, count = tile_count(both, column); n < count; ++n) {
            const Shape top = nth_tile(both, column, n).origin;
            const std::byte* source = &from[ravel(top, from_box) * element_bytes];
            std::byte* target = &to[ravel(top, to_box) * element_bytes];
            for (int64_t i = 0; i < column[rank - 2]; ++i) {
                std::memcpy(target + i * to_step, source + i * from_step,
                            static_cast<size_t>(element_bytes));
            }
        }
        return;
    }
    for_each_common_run(from_box, to_box, [&](int64_t source, int64_t target, int64_t count) {
        std::memcpy(&to[target * element_bytes], &from[source * element_bytes],
                    static_cast<size_t>(count * element_bytes));
    });
}

void copy_strided(const std::byte* from, const Shape& strides, const Shape& shape, Bytes to,
                  int64_t element_bytes) {
    const int64_t width = shape.back();
    Shape point(shape.size(), 0);
    for (int64_t at = 0; at < std::ssize(to); at += width * element_bytes) {
        const std::byte* row = from;
        for (size_t d = 0; d + 1 < shape.size(); ++d) {
            row += point[d] * strides[d];
        }
        switch (element_bytes) {
        case 1:
            pick(row, strides.back(), width, &to[at], 1);
            break;
        case 2:
            pick(row, strides.back(), width, &to[at], 2);
            break;
        case 4:
            pick(row, strides.back(), width, &to[at], 4);
            break;
        default:
            pick(row, strides.back(), width, &to[at], static_cast<size_t>(element_bytes));
        }
        for (size_t d = shape.size() - 1; d-- > 0 && ++point[d] == shape[d];) {
            point[d] = 0;
        }
    }
}

bool padding_holds(const Box& box, ConstBytes chunk, const Box& array, ConstBytes fill) {
    if (overlap(box, array).shape == box.shape) {
        return true;
    }
    bool clean = true;
    size_t checked = 0;
    const auto check_to = [&](size_t end) {
        const ConstBytes gap = chunk.subspan(checked, end - checked);
        clean = clean && (gap.empty() || (std::ranges::equal(gap.first(fill.size()), fill) &&
                                          std::memcmp(gap.data(), gap.data() + fill.size(),
                                                      gap.size() - fill.size()) == 0));
    };
    for_each_common_run(box, array, [&](int64_t at, int64_t, int64_t count) {
        check_to(at * fill.size());
        checked = (at + count) * fill.size();
    });
    check_to(chunk.size());
    return clean;
}

void repeat_value(ConstBytes value, Bytes out) {
    if (std::ranges::count(value, std::byte{0}) == std::ssize(value)) {
        std::ranges::fill(out, std::byte{0});
    } else {
        copy_strided(value.data(), {0}, {std::ssize(out) / std::ssize(value)}, out,
                     std::ssize(value));
    }
}

void reverse_words(Bytes words, int64_t word_bytes) {
    if (word_bytes == 2) { // ImageJ's stacks, for which the loop below is slow
        for (size_t at = 0; at + 1 < words.size(); at += 2) {
            std::swap(words[at], words[at + 1]);
        }
        return;
    }
    for (int64_t at = 0; word_bytes > 1 && at < std::ssize(words); at += word_bytes) {
        std::ranges::reverse(words.subspan(at, word_bytes));
    }
}

} // namespace dicer
