#include "core/layout/scatter.h"

#include "core/array/layout.h"

#include <algorithm>
#include <bit>

namespace dicer {
namespace {

// Shorter spans lose to the typed loop, and shorter runs do not fill a vector tile.
constexpr int64_t least_span_bytes = 16;
constexpr size_t least_run = 8;
// Columns are folded up to this length, so that the loop over them outweighs its set-up.
constexpr size_t least_columns = 32;

int64_t first_step(const std::vector<int64_t>& offsets) {
    return std::abs(offsets[1] - offsets[0]);
}

OffsetTable fold(const OffsetTable& outer, const OffsetTable& inner) {
    OffsetTable folded;
    folded.source.reserve(outer.size() * inner.size());
    folded.target.reserve(outer.size() * inner.size());
    for (size_t i = 0; i < outer.size(); ++i) {
        for (size_t j = 0; j < inner.size(); ++j) {
            folded.source.push_back(outer.source[i] + inner.source[j]);
            folded.target.push_back(outer.target[i] + inner.target[j]);
        }
    }
    return folded;
}

OffsetTable fold_all(const std::vector<OffsetTable>& axes) {
    OffsetTable folded{{0}, {0}};
    for (const OffsetTable& axis : axes) {
        folded = fold(folded, axis);
    }
    return folded;
}

// Joins the table's entries, each `first` shifted by its offsets, wherever they touch.
std::vector<Span> joined_spans(const OffsetTable& table, Span first) {
    std::vector<Span> spans;
    for (size_t i = 0; i < table.size(); ++i) {
        const Span next{table.source[i] + first.source, table.target[i] + first.target,
                        first.bytes};
        if (!spans.empty() && spans.back().source + spans.back().bytes == next.source &&
            spans.back().target + spans.back().bytes == next.target) {
            spans.back().bytes += next.bytes;
        } else {
            spans.push_back(next);
        }
    }
    return spans;
}

std::vector<Run> runs_of(const std::vector<int64_t>& offsets, int64_t element_bytes) {
    std::vector<Run> runs;
    for (size_t i = 0; i < offsets.size(); ++i) {
        if (i > 0 && offsets[i] == offsets[i - 1] + element_bytes) {
            ++runs.back().count;
        } else {
            runs.push_back({i, 1});
        }
    }
    return runs;
}

bool try_spans(Scatter& scatter) {
    std::vector<Span> spans = joined_spans(scatter.columns, {0, 0, scatter.element_bytes});
    const int64_t row_bytes = std::ssize(scatter.columns.source) * scatter.element_bytes;
    if (row_bytes < least_span_bytes * std::ssize(spans)) {
        return false;
    }
    const bool single = spans.size() == 1;
    scatter.strategy = single ? Scatter::Strategy::joined : Scatter::Strategy::spans;
    scatter.spans = single ? joined_spans(scatter.rows, spans[0]) : std::move(spans);
    return true;
}

bool try_samples(Scatter& scatter) {
    const OffsetTable& columns = scatter.columns;
    const int64_t bytes = scatter.element_bytes;
    const int64_t step =
        columns.size() < least_columns ? 0 : (columns.source[1] - columns.source[0]) / bytes;
    if (step < 2 || step > 4 || (bytes != 1 && bytes != 2 && bytes != 4)) {
        return false;
    }
    for (size_t i = 1; i < columns.size(); ++i) {
        if (columns.source[i] - columns.source[i - 1] != step * bytes ||
            columns.target[i] - columns.target[i - 1] != bytes) {
            return false;
        }
    }
    scatter.strategy = Scatter::Strategy::samples;
    scatter.sample_step = step;
    return true;
}

void try_transpose(Scatter& scatter) {
    std::vector<Run> rows = runs_of(scatter.rows.source, scatter.element_bytes);
    std::vector<Run> columns = runs_of(scatter.columns.target, scatter.element_bytes);
    if (rows[0].count >= least_run && columns[0].count >= least_run &&
        std::has_single_bit(static_cast<uint64_t>(scatter.element_bytes))) {
        scatter.strategy = Scatter::Strategy::transpose;
        scatter.row_runs = std::move(rows);
        scatter.column_runs = std::move(columns);
    }
}

} // namespace

OffsetTable strided_table(int64_t count, int64_t source_stride, int64_t target_stride) {
    OffsetTable table{Shape(static_cast<size_t>(count)), Shape(static_cast<size_t>(count))};
    for (int64_t i = 0; i < count; ++i) {
        table.source[i] = i * source_stride;
        table.target[i] = i * target_stride;
    }
    return table;
}

Scatter compile_scatter(std::vector<OffsetTable> axes, int64_t element_bytes) {
    Scatter scatter{.element_bytes = element_bytes, .columns = {{0}, {0}}};
    for (const OffsetTable& axis : axes) {
        if (axis.size() == 1) {
            scatter.columns = fold(axis, scatter.columns);
        }
    }
    std::erase_if(axes, [](const OffsetTable& axis) { return axis.size() == 1; });

    // Columns run along the target's fastest axes, and rows along the source's.
    std::ranges::sort(axes, std::greater{}, [](const auto& t) { return first_step(t.target); });
    while (!axes.empty() && scatter.columns.size() < least_columns) {
        const bool wanted_for_rows = first_step(axes.back().source) == element_bytes;
        if (wanted_for_rows && scatter.columns.size() >= least_run) {
            break;
        }
        scatter.columns = fold(axes.back(), scatter.columns);
        axes.pop_back();
    }
    std::ranges::sort(axes, std::greater{}, [](const auto& t) { return first_step(t.source); });
    scatter.rows = fold_all(axes);
    if (!try_spans(scatter) && !try_samples(scatter)) {
        try_transpose(scatter);
    }
    return scatter;
}

Shape table_extents(const Shape& shape, const Shape& source, const Shape& target) {
    Shape part(shape.size(), 1);
    const AxisOrder by_target = order_of(target);
    int64_t columns = 1;
    for (size_t i = by_target.size(); i-- > 0 && columns < int64_t{least_columns};) {
        const size_t d = by_target[i];
        part[d] = std::min(shape[d], max_table / columns);
        columns *= part[d];
    }
    const AxisOrder by_source = order_of(source);
    int64_t rows = 1;
    for (size_t i = by_source.size(); i-- > 0;) {
        if (const size_t d = by_source[i]; part[d] == 1) {
            part[d] = std::min(shape[d], max_table / rows);
            rows *= part[d];
        }
    }
    return part;
}

Scatter compile_strided(const Shape& shape, const Shape& source, const Shape& target,
                        int64_t element_bytes) {
    std::vector<OffsetTable> axes;
    for (size_t d = 0; d < shape.size(); ++d) {
        axes.push_back(strided_table(shape[d], source[d], target[d]));
    }
    return compile_scatter(std::move(axes), element_bytes);
}

} // namespace dicer
