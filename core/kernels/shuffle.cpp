#include "core/kernels/shuffle.h"

#include "core/array/portable.h"

#include <algorithm>
#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/shuffle.cpp"
#include <hwy/foreach_target.h> // must come before highway.h

#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace dicer::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using ByteTag = hn::CappedTag<uint8_t, 64>;

// Splits even bytes from odd ones once per halving of the element, for one vector of each plane.
template <class T, class Tag>
HWY_INLINE void split_vector(Tag tag, const uint8_t* in, uint8_t* out, size_t plane_bytes) {
    constexpr size_t width = sizeof(T);
    std::array<hn::Vec<Tag>, width> vectors;
#pragma GCC unroll 8
    for (size_t v = 0; v < width; ++v) {
        vectors[v] = hn::LoadU(tag, in + v * hn::Lanes(tag));
    }
#pragma GCC unroll 3
    for (size_t round = 1; round < width; round *= 2) {
        const auto before = vectors;
#pragma GCC unroll 4
        for (size_t v = 0; v < width / 2; ++v) {
            vectors[v] = hn::ConcatEven(tag, before[2 * v + 1], before[2 * v]);
            vectors[v + width / 2] = hn::ConcatOdd(tag, before[2 * v + 1], before[2 * v]);
        }
    }
#pragma GCC unroll 8
    for (size_t v = 0; v < width; ++v) {
        hn::StoreU(vectors[v], tag, out + v * plane_bytes);
    }
}

// A ragged last vector overlaps the one before it.
template <class T, class Tag>
HWY_INLINE void split_by_vectors(Tag tag, const uint8_t* in, size_t count, uint8_t* out,
                                 size_t plane_bytes) {
    const size_t last = count - hn::Lanes(tag);
    for (size_t i = 0; i < last; i += hn::Lanes(tag)) {
        split_vector<T>(tag, in + i * sizeof(T), out + i, plane_bytes);
    }
    split_vector<T>(tag, in + last * sizeof(T), out + last, plane_bytes);
}

template <class T>
HWY_INLINE void split_row(const uint8_t* in, size_t count, uint8_t* out, size_t plane_bytes) {
    if (count >= hn::Lanes(ByteTag())) { // NOLINT(bugprone-branch-clone): they differ with AVX
        split_by_vectors<T>(ByteTag(), in, count, out, plane_bytes);
    } else if (count >= 16) {
        split_by_vectors<T>(hn::Full128<uint8_t>(), in, count, out, plane_bytes);
    } else {
        for (size_t i = 0; i < count * sizeof(T); ++i) {
            out[i % sizeof(T) * plane_bytes + i / sizeof(T)] = in[i];
        }
    }
}

template <class T>
void split_spans(std::span<const Span> spans, const uint8_t* in, uint8_t* out, size_t plane_bytes) {
    // The hardware cannot foresee the jump to the next row.
    constexpr size_t lookahead = 16;
    constexpr int64_t most_prefetched = 64 * sizeof(T);
    for (size_t i = 0; i < spans.size(); ++i) {
        const Span& ahead = spans[std::min(i + lookahead, spans.size() - 1)];
        for (int64_t at = 0; at <= most_prefetched; at += 64) {
            hwy::Prefetch(in + ahead.source + std::min(at, ahead.bytes - 1));
        }
        const Span& span = spans[i];
        split_row<T>(in + span.source, span.bytes / sizeof(T), out + span.target / sizeof(T),
                     plane_bytes);
    }
}

void spans_to_planes(std::span<const Span> spans, size_t width, const uint8_t* in, uint8_t* out,
                     size_t plane_bytes) {
    const auto split = width == 2   ? split_spans<uint16_t>
                       : width == 4 ? split_spans<uint32_t>
                                    : split_spans<uint64_t>;
    split(spans, in, out, plane_bytes);
}

void bit_planes(const uint8_t* in, size_t count, uint8_t* out) {
    const ByteTag tag;
    const size_t lanes = hn::Lanes(tag);
    for (size_t bit = 0; bit < 8; ++bit) {
        uint8_t* plane = out + bit * (count / 8);
        const auto mask = hn::Set(tag, static_cast<uint8_t>(1U << bit));
        size_t i = 0;
        for (; i + lanes <= count; i += lanes) {
            std::array<uint8_t, 8> bits{};
            hn::StoreMaskBits(tag, hn::TestBit(hn::LoadU(tag, in + i), mask), bits.data());
            memcpy(plane + i / 8, bits.data(), lanes / 8);
        }
        for (; i < count; i += 8) {
            unsigned packed = 0;
            for (size_t j = 0; j < 8; ++j) {
                packed |= ((in[i + j] >> bit) & 1U) << j;
            }
            plane[i / 8] = static_cast<uint8_t>(packed);
        }
    }
}

void reverse_words(uint8_t* data, size_t size, size_t width) {
    const ByteTag tag;
    const size_t lanes = hn::Lanes(tag);
    alignas(16) std::array<uint8_t, 16> order{};
    for (size_t i = 0; i < order.size(); ++i) {
        order[i] = static_cast<uint8_t>(i ^ (width - 1));
    }
    const auto lookup = hn::LoadDup128(tag, order.data());
    size_t i = 0;
    for (; i + lanes <= size; i += lanes) {
        hn::StoreU(hn::TableLookupBytes(hn::LoadU(tag, data + i), lookup), tag, data + i);
    }
    for (; i < size; i += width) {
        for (size_t j = 0; j < width / 2; ++j) {
            std::swap(data[i + j], data[i + width - 1 - j]);
        }
    }
}

const char* target_name() { return hwy::TargetName(HWY_TARGET); }

} // namespace dicer::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dicer {

HWY_EXPORT(spans_to_planes);
HWY_EXPORT(bit_planes);
HWY_EXPORT(reverse_words);
HWY_EXPORT(target_name);

void shuffle_spans(std::span<const Span> spans, size_t element_bytes, const std::byte* source,
                   std::byte* planes, size_t plane_bytes) {
    HWY_DYNAMIC_DISPATCH(spans_to_planes)
    (spans, element_bytes, reinterpret_cast<const uint8_t*>(source),
     reinterpret_cast<uint8_t*>(planes), plane_bytes);
}

void shuffle_bytes(ConstBytes elements, size_t element_bytes, Bytes planes) {
    const size_t count = elements.size() / element_bytes;
    if (has_vector_shuffle(element_bytes)) {
        const Span all{0, 0, std::ssize(elements)};
        return shuffle_spans({&all, 1}, element_bytes, elements.data(), planes.data(), count);
    }
    for (size_t plane = 0; plane < element_bytes; ++plane) {
        for (size_t i = 0; i < count; ++i) {
            planes[plane * count + i] = elements[i * element_bytes + plane];
        }
    }
}

void shuffle_bits(ConstBytes bytes, Bytes planes) {
    const auto* in = reinterpret_cast<const uint8_t*>(bytes.data());
    HWY_DYNAMIC_DISPATCH(bit_planes)(in, bytes.size(), reinterpret_cast<uint8_t*>(planes.data()));
}

void swap_bytes(Bytes words, int64_t word_bytes) {
    if (word_bytes > 1) {
        auto* data = reinterpret_cast<uint8_t*>(words.data());
        HWY_DYNAMIC_DISPATCH(reverse_words)(data, words.size(), static_cast<size_t>(word_bytes));
    }
}

std::string vector_target() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

} // namespace dicer
#endif
