#include "core/verify/packed.h"

#include "core/array/layout.h"
#include "core/array/portable.h"
#include "core/verify/strided_copy.h"
#include "core/verify/window.h"

#include <algorithm>
#include <cstring>
#include <vector>

namespace dicer {
namespace {

template <class Word> int64_t count_unlike_words(ConstBytes elements, ConstBytes value) {
    constexpr size_t run = 64; // a fixed length, for which the compiler makes vector code
    const auto usual = load<Word>(value.data());
    const size_t total = elements.size() / sizeof(Word);
    int64_t count = 0;
    size_t first = 0;
    for (; first + run <= total; first += run) {
        Word in_run = 0;
        for (size_t i = 0; i < run; ++i) {
            const bool differs = load<Word>(elements.data() + (first + i) * sizeof(Word)) != usual;
            in_run = static_cast<Word>(in_run + (differs ? 1 : 0));
        }
        count += static_cast<int64_t>(in_run);
    }
    for (; first < total; ++first) {
        count += load<Word>(&elements[first * sizeof(Word)]) != usual ? 1 : 0;
    }
    return count;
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
    if (total == 0) {
        return;
    }
    size_t outer = both.shape.size() - 1;
    int64_t run = both.shape[outer];
    while (outer > 0 && both.shape[outer] == a.shape[outer] && a.shape[outer] == b.shape[outer]) {
        run *= both.shape[--outer];
    }
    const Shape a_steps = packed_strides(a.shape, 1);
    const Shape b_steps = packed_strides(b.shape, 1);
    int64_t in_a = ravel(both.origin, a);
    int64_t in_b = ravel(both.origin, b);
    Shape index(outer, 0);
    for (int64_t done = 0; done < total; done += run) {
        visit(in_a, in_b, run);
        for (size_t d = outer; d-- > 0;) {
            const bool wraps = ++index[d] == both.shape[d];
            const int64_t steps = wraps ? 1 - both.shape[d] : 1;
            in_a += steps * a_steps[d];
            in_b += steps * b_steps[d];
            if (!wraps) {
                break;
            }
            index[d] = 0;
        }
    }
}

void copy_overlap(const Box& from_box, ConstBytes from, const Box& to_box, Bytes to,
                  int64_t element_bytes) {
    if (const Box both = overlap(from_box, to_box); element_count(both.shape) > 0) {
        copy_into(&from[ravel(both.origin, from_box) * element_bytes],
                  packed_strides(from_box.shape, element_bytes), both, to_box, to, element_bytes);
    }
}

void copy_into(const std::byte* from, const Shape& strides, const Box& part, const Box& to_box,
               Bytes to, int64_t element_bytes) {
    copy_elements(from, strides, &to[ravel(part.origin, to_box) * element_bytes],
                  packed_strides(to_box.shape, element_bytes), part.shape, element_bytes);
}

void copy_strided(const std::byte* from, const Shape& strides, const Shape& shape, Bytes to,
                  int64_t element_bytes) {
    copy_elements(from, strides, to.data(), packed_strides(shape, element_bytes), shape,
                  element_bytes);
}

bool padding_holds(const Box& box, ConstBytes chunk, const Box& array, ConstBytes fill) {
    constexpr int64_t piece_bytes = 32 * KiB;
    const int64_t bytes = std::ssize(fill);
    const Box inside = overlap(box, array);
    std::vector<std::byte> held;
    Box left = box;
    // The padding is a slab for each axis, each within the array along the axes before it.
    for (size_t d = 0; d < box.shape.size() && element_count(left.shape) > 0; ++d) {
        if (inside.shape[d] == box.shape[d]) {
            continue;
        }
        Box slab = left;
        slab.origin[d] += inside.shape[d];
        slab.shape[d] -= inside.shape[d];
        left.shape[d] = inside.shape[d];
        const Shape tile = lengthened(Shape(box.shape.size(), 1), slab.shape, piece_bytes / bytes);
        for (int64_t n = 0, count = tile_count(slab, tile); n < count; ++n) {
            const Box piece = nth_tile(slab, tile, n);
            held.resize(static_cast<size_t>(element_count(piece.shape) * bytes));
            copy_overlap(box, chunk, piece, held, bytes);
            if (std::memcmp(held.data(), fill.data(), fill.size()) != 0 ||
                std::memcmp(held.data(), held.data() + bytes, held.size() - fill.size()) != 0) {
                return false;
            }
        }
    }
    return true;
}

int64_t count_unlike(ConstBytes elements, ConstBytes value) {
    switch (value.size()) {
    case 1:
        return count_unlike_words<uint8_t>(elements, value);
    case 2:
        return count_unlike_words<uint16_t>(elements, value);
    case 4:
        return count_unlike_words<uint32_t>(elements, value);
    case 8:
        return count_unlike_words<uint64_t>(elements, value);
    default:
        break;
    }
    int64_t count = 0;
    for (size_t at = 0; at < elements.size(); at += value.size()) {
        count += std::memcmp(&elements[at], value.data(), value.size()) != 0 ? 1 : 0;
    }
    return count;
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
