#include "core/codec/unfilter.h"

#include "core/array/scalars.h"

#include <algorithm>

namespace dicer {
namespace {

// Runs of a fixed length, which the compiler turns into vector code.
template <class Word>
size_t join_planes(const std::byte* __restrict planes, size_t count, std::byte* __restrict out) {
    constexpr size_t run = 32;
    size_t first = 0;
    for (; first + run <= count; first += run) {
        for (size_t i = first; i < first + run; ++i) {
#pragma GCC unroll 8
            for (size_t plane = 0; plane < sizeof(Word); ++plane) {
                out[i * sizeof(Word) + plane] = planes[plane * count + i];
            }
        }
    }
    return first;
}

// Bit j of byte i becomes bit i of byte j.
uint64_t transposed_bits(uint64_t square) {
    const auto exchange = [&](unsigned shift, uint64_t mask) {
        const uint64_t differing = (square ^ square >> shift) & mask;
        square ^= differing ^ differing << shift;
    };
    exchange(7, 0x00aa00aa00aa00aa);
    exchange(14, 0x0000cccc0000cccc);
    exchange(28, 0x00000000f0f0f0f0);
    return square;
}

// A running sum, a vector at a time. Returns the bytes done.
template <class Word> size_t add_up_neighbours(Bytes row) {
    using Words [[gnu::vector_size(16)]] = Word;
    __extension__ using Bits [[gnu::vector_size(16)]] = unsigned __int128;
    Words before{};
    size_t at = 0;
    for (; at + sizeof(Words) <= row.size(); at += sizeof(Words)) {
        Words sums;
        memcpy(&sums, &row[at], sizeof(sums));
#pragma GCC unroll 4
        for (unsigned shift = 8 * sizeof(Word); shift < 128; shift *= 2) {
            sums += reinterpret_cast<Words>(reinterpret_cast<Bits>(sums) << shift);
        }
        const Words result = sums + before;
        memcpy(&row[at], &result, sizeof(result));
        before += sums[sizeof(Words) / sizeof(Word) - 1];
    }
    return at;
}

template <class Word> void add_up(const Filter& filter, Bytes row) {
    const auto distance = static_cast<size_t>(filter.distance) * sizeof(Word);
    if (filter.distance == 1 && row.size() >= 16) {
        row = row.subspan(add_up_neighbours<Word>(row) - sizeof(Word));
    }
    // One sample of the pixels at a time, so that its sum stays in a register.
    for (size_t first = 0; first < distance; first += sizeof(Word)) {
        Word sum = 0;
        for (size_t at = first; at + sizeof(Word) <= row.size(); at += distance) {
            sum = static_cast<Word>(sum + load<Word>(&row[at]));
            store(&row[at], sum);
        }
    }
}

} // namespace

size_t unshuffle(ConstBytes in, size_t width, Bytes out) {
    const size_t count = in.size() / width;
    const size_t done = width == 2   ? join_planes<uint16_t>(in.data(), count, out.data())
                        : width == 4 ? join_planes<uint32_t>(in.data(), count, out.data())
                        : width == 8 ? join_planes<uint64_t>(in.data(), count, out.data())
                                     : 0;
    for (size_t plane = 0; plane < width && done < count; ++plane) {
        for (size_t i = done; i < count; ++i) {
            out[i * width + plane] = in[plane * count + i];
        }
    }
    copy_bytes(in.subspan(count * width), out.subspan(count * width));
    return in.size();
}

void unshuffle_bits(ConstBytes in, size_t width, Bytes scratch, Bytes out) {
    const size_t plane_bytes = in.size() / width;
    const Bytes planes = width == 1 ? out : scratch;
    for (size_t at = 0; at < in.size(); at += plane_bytes) {
        unshuffle(in.subspan(at, plane_bytes), 8, planes.subspan(at));
    }
    for (size_t at = 0; at < in.size(); at += 8) {
        store(&planes[at], transposed_bits(load<uint64_t>(&planes[at])));
    }
    if (width > 1) {
        unshuffle(planes.first(in.size()), width, out);
    }
}

size_t undo_delta(const Filter& filter, Bytes elements) {
    const auto width = static_cast<size_t>(filter.width);
    const auto swap_words = [&] {
        for (size_t at = 0; filter.big_endian && at + width <= elements.size(); at += width) {
            std::ranges::reverse(elements.subspan(at, width));
        }
    };
    const auto add = width == 1   ? add_up<uint8_t>
                     : width == 2 ? add_up<uint16_t>
                     : width == 4 ? add_up<uint32_t>
                                  : add_up<uint64_t>;
    const size_t row_bytes = filter.block == 0 ? elements.size() : filter.block * width;
    swap_words();
    for (size_t at = 0; at < elements.size(); at += row_bytes) {
        add(filter, elements.subspan(at, std::min(row_bytes, elements.size() - at)));
    }
    swap_words();
    return elements.size();
}

size_t unpack_bits(ConstBytes in, Bytes out) {
    for (size_t i = 0; i < 8 * in.size(); ++i) {
        out[i] = in[i / 8] >> (7 - i % 8) & std::byte{1};
    }
    return 8 * in.size();
}

} // namespace dicer
