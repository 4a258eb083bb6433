#include "core/verify/plain_reduce.h"

#include "core/array/layout.h"
#include "core/verify/packed.h"
#include "core/verify/window.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <utility>
#include <vector>

namespace dicer {
namespace {

__extension__ using Huge = __int128;

constexpr int64_t piece_bytes = 8 * KiB; // of the result

// Blocks are reduced in runs of a fixed length, which the compiler turns into vector code.
constexpr size_t run_length = 32;
template <class T> using Run = std::array<T, run_length>;

// The elements of a run of blocks: all their first ones, all their second ones, and so on.
template <class Number> using Blocks = std::span<Run<Number>>;

// Rows that hold one element of each block, or a pair. They can be read up to a whole run.
struct Rows {
    std::vector<const std::byte*> starts; // in C order
    size_t width = 1;
};

template <class T, class Number> T as_element(Number value) {
    if constexpr (is_float<T>) {
        return rounded_float<T>(value);
    } else {
        return static_cast<T>(value);
    }
}

template <class T, class Number> Run<T> means_of(Blocks<Number> blocks) {
    using WholeSum = std::conditional_t<sizeof(T) <= 2, int32_t,
                                        std::conditional_t<sizeof(T) == 4, int64_t, Huge>>;
    using Sum = std::conditional_t<is_float<T>, double, WholeSum>;
    Run<Sum> sums{};
    for (const Run<Number>& values : blocks) {
        for (size_t x = 0; x < run_length; ++x) {
            sums[x] += values[x];
        }
    }
    const int halvings = std::countr_zero(blocks.size());
    const Sum count = 1 << halvings;
    Run<T> means;
    for (size_t x = 0; x < run_length; ++x) {
        if constexpr (is_float<T>) {
            means[x] = as_element<T>(sums[x] / count);
        } else {
            const Sum floor = sums[x] >> halvings;
            const Sum twice_rest = 2 * (sums[x] & (count - 1));
            means[x] = as_element<T>(floor + (twice_rest + (floor & 1) > count ? 1 : 0));
        }
    }
    return means;
}

template <class Number>
void put_in_order(Run<Number>& __restrict low, Run<Number>& __restrict high) {
    for (size_t x = 0; x < run_length; ++x) {
        const Number a = low[x];
        const Number b = high[x];
        low[x] = b < a ? b : a;
        high[x] = b < a ? a : b;
    }
}

// The earliest value that lasts longest.
template <class Number> Run<Number> modes_of(Blocks<Number> sorted) {
    Run<Number> modes = sorted[0];
    Run<Number> longest{};
    Run<Number> repeats{};
    for (size_t n = 1; n < sorted.size(); ++n) {
        const Run<Number> before = sorted[n - 1];
        const Run<Number> values = sorted[n];
        for (size_t x = 0; x < run_length; ++x) {
            const auto one_more = static_cast<Number>(repeats[x] + 1);
            repeats[x] = values[x] == before[x] ? one_more : Number{0};
        }
        for (size_t x = 0; x < run_length; ++x) {
            const Number mode = modes[x];
            const Number value = values[x];
            const Number record = longest[x];
            const Number length = repeats[x];
            modes[x] = record < length ? value : mode;
            longest[x] = record < length ? length : record;
        }
    }
    return modes;
}

size_t place_of(Method method, size_t count) {
    switch (method) {
    case Method::max:
        return count - 1;
    case Method::median:
        return (count - 1) / 2;
    case Method::min_suppressed:
        return std::min<size_t>(1, count - 1);
    case Method::max_suppressed:
        return std::max<size_t>(2, count) - 2;
    default:
        return 0;
    }
}

template <class T, class Number> Run<T> ranked(Method method, Blocks<Number> blocks) {
    for (size_t end = 1; end < blocks.size(); ++end) {
        for (size_t n = end; n > 0; --n) {
            put_in_order(blocks[n - 1], blocks[n]);
        }
    }
    Run<Number> chosen =
        method == Method::mode ? modes_of(blocks) : blocks[place_of(method, blocks.size())];
    if constexpr (is_float<T>) {
        for (const Run<Number>& values : blocks) {
            for (size_t x = 0; x < run_length; ++x) {
                const Number so_far = chosen[x];
                const Number value = values[x];
                chosen[x] = std::isnan(value) ? value : so_far;
            }
        }
    }
    Run<T> elements;
    std::ranges::transform(chosen, elements.begin(), as_element<T, Number>);
    return elements;
}

template <class T> void reduce_rows(Method method, const Rows& rows, size_t count, std::byte* out) {
    using Number = decltype(number(T{}));
    std::vector<Run<Number>> blocks(rows.starts.size() * rows.width);
    for (size_t first = 0; first < count; first += run_length) {
        Run<Number>* next = blocks.data();
        for (const std::byte* start : rows.starts) {
            if (rows.width == 2) {
                const auto pairs =
                    load<std::array<T, 2 * run_length>>(start + 2 * first * sizeof(T));
                for (size_t x = 0; x < run_length; ++x) {
                    next[0][x] = number(pairs[2 * x]);
                    next[1][x] = number(pairs[2 * x + 1]);
                }
            } else {
                const auto values = load<Run<T>>(start + first * sizeof(T));
                for (size_t x = 0; x < run_length; ++x) {
                    next[0][x] = number(values[x]);
                }
            }
            next += rows.width;
        }
        store(out + first * sizeof(T), method == Method::mean ? means_of<T, Number>(blocks)
                                                              : ranked<T, Number>(method, blocks));
    }
}

// Reduces pieces of the result in which all blocks have one shape. Each is first gathered into
// rows, so short axes cost no more than long ones.
class PieceReducer {
public:
    PieceReducer(Method method, const Shape& factors, const ElementType& type,
                 const Shape& in_shape, ConstBytes in)
        : method_(method), factors_(factors), type_(type), in_shape_(in_shape), in_(in),
          strides_(packed_strides(in_shape, type.bytes)), steps_(scaled(strides_, factors)) {}

    ConstBytes reduce(const Box& piece) {
        Shape block = factors_;
        int64_t corner = 0;
        for (size_t d = 0; d < block.size(); ++d) {
            block[d] = std::min(block[d], in_shape_[d] - piece.origin[d] * factors_[d]);
            corner += piece.origin[d] * steps_[d];
        }
        const int64_t width = std::exchange(block.back(), 1);
        const int64_t count = element_count(piece.shape);
        const int64_t result_bytes = round_up(count, run_length) * type_.bytes;
        const int64_t row_count = element_count(block);
        held_.resize(std::max<size_t>(held_.size(), (1 + row_count * width) * result_bytes));
        Rows rows{.width = static_cast<size_t>(width)};
        for (int64_t n = 0; n < row_count; ++n) {
            const Shape within = unravel(n, block);
            const int64_t start =
                std::inner_product(within.begin(), within.end(), strides_.begin(), corner);
            const Bytes row = Bytes(held_).subspan((1 + n * width) * result_bytes);
            copy_strided(&in_[start], steps_, piece.shape, row, width * type_.bytes);
            rows.starts.push_back(row.data());
        }
        visit_numeric(type_, [&]<class T>(T) {
            if constexpr (!is_complex<T>) {
                reduce_rows<T>(method_, rows, static_cast<size_t>(count), held_.data());
            }
        });
        return ConstBytes(held_).first(count * type_.bytes);
    }

private:
    Method method_;
    const Shape& factors_;
    const ElementType& type_;
    const Shape& in_shape_;
    ConstBytes in_;
    Shape strides_;
    Shape steps_;                 // from block to block
    std::vector<std::byte> held_; // the result, and then the rows
};

Shape with_last(Shape shape, int64_t length) {
    shape.push_back(length);
    return shape;
}

} // namespace

void plain_reduce(Method method, const Shape& factors, const ElementType& type,
                  const Shape& in_shape, ConstBytes in, const Shape& out_shape, Bytes out) {
    if (element_count(out_shape) == 0) {
        return;
    }
    if (method == Method::nearest) {
        copy_strided(in.data(), scaled(packed_strides(in_shape, type.bytes), factors), out_shape,
                     out, type.bytes);
        return;
    }
    if (type.kind == Kind::complex) {
        plain_reduce(Method::mean, with_last(factors, 1), {Kind::real, type.bytes / 2},
                     with_last(in_shape, 2), in, with_last(out_shape, 2), out);
        return;
    }
    // Tiles of this shape part each axis into its whole blocks and its odd last element.
    Shape whole_blocks(in_shape.size());
    std::ranges::transform(in_shape, factors, whole_blocks.begin(), std::divides{});
    whole_blocks = clamp_to(whole_blocks, out_shape);
    const Box all = whole(out_shape);
    PieceReducer reducer(method, factors, type, in_shape, in);
    for (int64_t p = 0, parts = tile_count(all, whole_blocks); p < parts; ++p) {
        const Box part = nth_tile(all, whole_blocks, p);
        const Shape tile =
            lengthened(Shape(in_shape.size(), 1), part.shape, piece_bytes / type.bytes);
        for (int64_t n = 0, count = tile_count(part, tile); n < count; ++n) {
            const Box piece = nth_tile(part, tile, n);
            copy_overlap(piece, reducer.reduce(piece), all, out, type.bytes);
        }
    }
}

} // namespace dicer
