#include "core/kernels/shuffle.h"

#include "core/array/portable.h"

#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/shuffle.cpp"
#include <hwy/foreach_target.h> // must come before highway.h

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace dicer::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using ByteTag = hn::CappedTag<uint8_t, 64>;

// Splits even bytes from odd ones once per halving of the element. Returns the elements done.
template <class T> size_t split_planes(const uint8_t* in, size_t count, uint8_t* out) {
    constexpr size_t width = sizeof(T);
    const ByteTag tag;
    const size_t lanes = hn::Lanes(tag);
    size_t i = 0;
    for (; i + lanes <= count; i += lanes) {
        std::array<hn::Vec<ByteTag>, width> vectors;
#pragma GCC unroll 8
        for (size_t v = 0; v < width; ++v) {
            vectors[v] = hn::LoadU(tag, in + i * width + v * lanes);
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
            hn::StoreU(vectors[v], tag, out + v * count + i);
        }
    }
    return i;
}

void byte_planes(const uint8_t* in, size_t count, size_t width, uint8_t* out) {
    const size_t done = width == 2   ? split_planes<uint16_t>(in, count, out)
                        : width == 4 ? split_planes<uint32_t>(in, count, out)
                        : width == 8 ? split_planes<uint64_t>(in, count, out)
                                     : 0;
    for (size_t plane = 0; plane < width; ++plane) {
        for (size_t i = done; i < count; ++i) {
            out[plane * count + i] = in[i * width + plane];
        }
    }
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

HWY_EXPORT(byte_planes);
HWY_EXPORT(bit_planes);
HWY_EXPORT(reverse_words);
HWY_EXPORT(target_name);

void shuffle_bytes(ConstBytes elements, size_t element_bytes, Bytes planes) {
    const auto* in = reinterpret_cast<const uint8_t*>(elements.data());
    auto* out = reinterpret_cast<uint8_t*>(planes.data());
    HWY_DYNAMIC_DISPATCH(byte_planes)(in, elements.size() / element_bytes, element_bytes, out);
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
