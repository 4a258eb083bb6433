// The one way in which dicer moves elements: dst[sum of T_d(i_d)] = src[sum of S_d(i_d)], with a
// table of byte offsets per axis on each side.
#pragma once

#include "core/array/shape.h"

namespace dicer {

struct OffsetTable {
    std::vector<int64_t> source;
    std::vector<int64_t> target;

    size_t size() const { return source.size(); }
};

OffsetTable strided_table(int64_t count, int64_t source_stride, int64_t target_stride);

// Bytes that are adjacent on both sides.
struct Span {
    int64_t source;
    int64_t target;
    int64_t bytes;
};

// Consecutive table entries that are adjacent on one side.
struct Run {
    size_t first;
    size_t count;
};

// The axes' tables folded into two, with what the CPU needs to move them quickly.
struct Scatter {
    enum class Strategy {
        spans,     // the same spans from every row
        joined,    // the spans cover all rows, because each row is one span and rows may join
        elements,  // the columns are too scattered for spans
        transpose, // rows are adjacent in the source, and columns in the target
        samples,   // the columns are every second, third or fourth element, and adjacent in the
                   // target
    };

    int64_t element_bytes = 0;
    OffsetTable rows;
    OffsetTable columns;
    Strategy strategy = Strategy::elements;
    std::vector<Span> spans;
    int64_t sample_step = 0; // in elements
    std::vector<Run> row_runs;
    std::vector<Run> column_runs;
};

// The caller bounds the product of the tables' lengths, which must not be 0.
Scatter compile_scatter(std::vector<OffsetTable> axes, int64_t element_bytes);

inline constexpr int64_t max_table = 4096;

// The part of a box between these two sets of strides whose tables stay within `max_table`.
Shape table_extents(const Shape& shape, const Shape& source, const Shape& target);
Scatter compile_strided(const Shape& shape, const Shape& source, const Shape& target,
                        int64_t element_bytes);

} // namespace dicer
