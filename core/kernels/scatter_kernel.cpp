#include "core/kernels/scatter_kernel.h"

#include <algorithm>
#include <array>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/scatter_kernel.cpp"
#include <hwy/foreach_target.h> // must come before highway.h

#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace dicer::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// A chunk's rows are too short for a call to memcpy to pay.
HWY_INLINE void copy_span(const std::byte* source, std::byte* target, size_t bytes) {
    const hn::CappedTag<uint8_t, 32> tag;
    const size_t lanes = hn::Lanes(tag);
    if (bytes < lanes || bytes > 512) {
        std::memcpy(target, source, bytes);
        return;
    }
    const auto* from = reinterpret_cast<const uint8_t*>(source);
    auto* to = reinterpret_cast<uint8_t*>(target);
    for (size_t i = 0; i + lanes < bytes; i += lanes) {
        hn::StoreU(hn::LoadU(tag, from + i), tag, to + i);
    }
    hn::StoreU(hn::LoadU(tag, from + bytes - lanes), tag, to + bytes - lanes);
}

void copy_spans(const std::vector<Span>& spans, const std::byte* source, std::byte* target) {
    // The hardware cannot foresee the jump to the next row.
    constexpr size_t lookahead = 16;
    for (size_t i = 0; i < spans.size(); ++i) {
        if (i + lookahead < spans.size()) {
            const Span& ahead = spans[i + lookahead];
            hwy::Prefetch(source + ahead.source);
            hwy::Prefetch(source + ahead.source + std::min<int64_t>(64, ahead.bytes - 1));
            hwy::Prefetch(source + ahead.source + std::min<int64_t>(128, ahead.bytes - 1));
        }
        const Span& span = spans[i];
        copy_span(source + span.source, target + span.target, static_cast<size_t>(span.bytes));
    }
}

// With a constant `bytes` this inlines to one typed move per element.
HWY_INLINE void copy_elements(const Scatter& scatter, Run rows, Run columns, size_t bytes,
                              const std::byte* source, std::byte* target) {
    const int64_t* from_column = scatter.columns.source.data() + columns.first;
    const int64_t* to_column = scatter.columns.target.data() + columns.first;
    for (size_t r = rows.first; r < rows.first + rows.count; ++r) {
        const std::byte* from = source + scatter.rows.source[r];
        std::byte* to = target + scatter.rows.target[r];
        for (size_t c = 0; c < columns.count; ++c) {
            std::memcpy(to + to_column[c], from + from_column[c], bytes);
        }
    }
}

// Transposes one square of 128-bit vectors by repeated perfect shuffles.
template <class T>
HWY_INLINE void transpose_tile(const std::byte* source, const int64_t* source_offsets,
                               std::byte* target, const int64_t* target_offsets) {
    constexpr size_t side = 16 / sizeof(T);
    const hn::Full128<T> tag;
    const hn::Full128<uint8_t> bytes;
    std::array<hn::Vec<decltype(tag)>, side> lines;
#pragma GCC unroll 16
    for (size_t i = 0; i < side; ++i) {
        const auto* line = reinterpret_cast<const uint8_t*>(source + source_offsets[i]);
        lines[i] = hn::BitCast(tag, hn::LoadU(bytes, line));
    }
#pragma GCC unroll 4
    for (size_t round = 1; round < side; round *= 2) {
        const auto before = lines;
#pragma GCC unroll 8
        for (size_t i = 0; i < side / 2; ++i) {
            lines[2 * i] = hn::InterleaveLower(tag, before[i], before[i + side / 2]);
            lines[2 * i + 1] = hn::InterleaveUpper(tag, before[i], before[i + side / 2]);
        }
    }
#pragma GCC unroll 16
    for (size_t i = 0; i < side; ++i) {
        auto* line = reinterpret_cast<uint8_t*>(target + target_offsets[i]);
        hn::StoreU(hn::BitCast(bytes, lines[i]), bytes, line);
    }
}

template <class T>
void transpose_runs(const Scatter& scatter, Run rows, Run columns, const std::byte* source,
                    std::byte* target) {
    constexpr size_t side = 16 / sizeof(T);
    if (rows.count < side || columns.count < side) {
        copy_elements(scatter, rows, columns, sizeof(T), source, target);
        return;
    }
    // A ragged last tile overlaps the one before it.
    const auto tile_start = [](Run run, size_t at) {
        return run.first + std::min(at, run.count - side);
    };
    constexpr size_t strip = 64; // columns whose cache lines are used up before moving on
    for (size_t first = 0; first < columns.count; first += strip) {
        for (size_t i = 0; i < rows.count; i += side) {
            const size_t r = tile_start(rows, i);
            for (size_t j = first; j < std::min(first + strip, columns.count); j += side) {
                const size_t c = tile_start(columns, j);
                transpose_tile<T>(source + scatter.rows.source[r], &scatter.columns.source[c],
                                  target + scatter.columns.target[c], &scatter.rows.target[r]);
            }
        }
    }
}

// A load takes the samples after a column too, so the last column is copied on its own.
template <class T, size_t step>
void pick_samples(const Scatter& scatter, const std::byte* source, std::byte* target) {
    const hn::CappedTag<T, 16> tag;
    const size_t lanes = hn::Lanes(tag);
    const size_t last = scatter.columns.size() - 1;
    const OffsetTable& rows = scatter.rows;
    constexpr size_t lookahead = 8;
    for (size_t r = 0; r < rows.size(); ++r) {
        const std::byte* from = source + rows.source[r] + scatter.columns.source[0];
        std::byte* to = target + rows.target[r] + scatter.columns.target[0];
        const std::byte* ahead =
            from - rows.source[r] + rows.source[std::min(r + lookahead, rows.size() - 1)];
        for (size_t next = 0; next < last; next += lanes) {
            const size_t i = std::min(next, last - lanes);
            hwy::Prefetch(ahead + next * step * sizeof(T));
            const auto* pixels = reinterpret_cast<const T*>(from) + i * step;
            std::array<hn::Vec<decltype(tag)>, 4> samples;
            if constexpr (step == 2) {
                hn::LoadInterleaved2(tag, pixels, samples[0], samples[1]);
            } else if constexpr (step == 3) {
                hn::LoadInterleaved3(tag, pixels, samples[0], samples[1], samples[2]);
            } else {
                hn::LoadInterleaved4(tag, pixels, samples[0], samples[1], samples[2], samples[3]);
            }
            hn::StoreU(samples[0], tag, reinterpret_cast<T*>(to) + i);
        }
        std::memcpy(to + last * sizeof(T), from + last * step * sizeof(T), sizeof(T));
    }
}

template <class T>
void scatter_typed(const Scatter& scatter, const std::byte* source, std::byte* target) {
    if constexpr (sizeof(T) < 8) {
        if (scatter.strategy == Scatter::Strategy::samples) {
            const auto pick = scatter.sample_step == 2   ? pick_samples<T, 2>
                              : scatter.sample_step == 3 ? pick_samples<T, 3>
                                                         : pick_samples<T, 4>;
            return pick(scatter, source, target);
        }
    }
    if (scatter.strategy == Scatter::Strategy::elements) {
        copy_elements(scatter, {0, scatter.rows.size()}, {0, scatter.columns.size()}, sizeof(T),
                      source, target);
        return;
    }
    for (const Run rows : scatter.row_runs) {
        for (const Run columns : scatter.column_runs) {
            transpose_runs<T>(scatter, rows, columns, source, target);
        }
    }
}

void scatter_any(const Scatter& scatter, const std::byte* source, std::byte* target) {
    if (scatter.strategy == Scatter::Strategy::joined) {
        copy_spans(scatter.spans, source, target);
    } else if (scatter.strategy == Scatter::Strategy::spans) {
        for (size_t r = 0; r < scatter.rows.size(); ++r) {
            copy_spans(scatter.spans, source + scatter.rows.source[r],
                       target + scatter.rows.target[r]);
        }
    } else if (scatter.element_bytes == 1) {
        scatter_typed<uint8_t>(scatter, source, target);
    } else if (scatter.element_bytes == 2) {
        scatter_typed<uint16_t>(scatter, source, target);
    } else if (scatter.element_bytes == 4) {
        scatter_typed<uint32_t>(scatter, source, target);
    } else if (scatter.element_bytes == 8) {
        scatter_typed<uint64_t>(scatter, source, target);
    } else {
        copy_elements(scatter, {0, scatter.rows.size()}, {0, scatter.columns.size()},
                      static_cast<size_t>(scatter.element_bytes), source, target);
    }
}

} // namespace dicer::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dicer {

HWY_EXPORT(scatter_any);

void run_scatter(const Scatter& scatter, const std::byte* source, std::byte* target) {
    HWY_DYNAMIC_DISPATCH(scatter_any)(scatter, source, target);
}

} // namespace dicer
#endif
