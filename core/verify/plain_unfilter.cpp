#include "core/verify/plain_unfilter.h"

#include "core/array/portable.h"
#include "core/verify/packed.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <type_traits>

namespace dicer {
namespace {

// Loops of this fixed length become vector code.
constexpr size_t batch_elements = 64;

template <class Word>
using HalfOf = std::conditional_t<sizeof(Word) == 2, uint8_t,
                                  std::conditional_t<sizeof(Word) == 4, uint16_t, uint32_t>>;

// The `batch_elements` words from `first` on, each put together from its low half and its high
// half.
template <class Word>
std::array<Word, batch_elements> words_from_planes(const std::byte* first, size_t plane_bytes) {
    std::array<Word, batch_elements> words; // NOLINT(*-member-init): it is filled at once
    if constexpr (sizeof(Word) == 1) {
        std::memcpy(words.data(), first, batch_elements);
    } else {
        using Part = HalfOf<Word>;
        const auto low = words_from_planes<Part>(first, plane_bytes);
        const auto high = words_from_planes<Part>(first + sizeof(Part) * plane_bytes, plane_bytes);
        for (size_t i = 0; i < batch_elements; ++i) {
            words[i] = static_cast<Word>(low[i] | Word{high[i]} << 8 * sizeof(Part));
        }
    }
    return words;
}

// Returns how many elements it did.
template <class Word> size_t unshuffle_batches(ConstBytes in, Bytes out) {
    const size_t count = in.size() / sizeof(Word);
    for (size_t n = 0; n + batch_elements <= count; n += batch_elements) {
        const auto words = words_from_planes<Word>(&in[n], count);
        std::memcpy(&out[n * sizeof(Word)], words.data(), sizeof(words));
    }
    return count - count % batch_elements;
}

// Bit i of a byte, as the lowest bit of byte i of a word.
constexpr std::array<uint64_t, 256> spread_bits = [] {
    std::array<uint64_t, 256> table{};
    for (uint64_t value = 0; value < table.size(); ++value) {
        for (unsigned bit = 0; bit < 8; ++bit) {
            table[value] |= (value >> bit & 1U) << 8 * bit;
        }
    }
    return table;
}();

template <class Word> void add_to_earlier(Bytes row, size_t distance) {
    const size_t count = row.size() / sizeof(Word);
    if (distance == 1) { // the same, without waiting for each sum to reach memory
        Word sum = 0;
#pragma GCC unroll 8
        for (size_t n = 0; n < count; ++n) {
            sum = static_cast<Word>(sum + load<Word>(&row[n * sizeof(Word)]));
            store(&row[n * sizeof(Word)], sum);
        }
        return;
    }
    for (size_t n = distance; n < count; ++n) {
        std::byte* own = &row[n * sizeof(Word)];
        store(own, static_cast<Word>(load<Word>(own) + load<Word>(own - distance * sizeof(Word))));
    }
}

} // namespace

void plain_unshuffle(ConstBytes in, size_t width, Bytes out) {
    const size_t count = in.size() / width;
    size_t done = 0;
    if (width == 1) {
        done = unshuffle_batches<uint8_t>(in, out);
    } else if (width == 2) {
        done = unshuffle_batches<uint16_t>(in, out);
    } else if (width == 4) {
        done = unshuffle_batches<uint32_t>(in, out);
    } else if (width == 8) {
        done = unshuffle_batches<uint64_t>(in, out);
    }
    for (size_t n = done; n < count; ++n) {
        for (size_t byte = 0; byte < width; ++byte) {
            out[n * width + byte] = in[byte * count + n];
        }
    }
    for (size_t at = count * width; at < in.size(); ++at) {
        out[at] = in[at];
    }
}

// Row 8j + k of the block holds bit k of byte j of each element, the first element's lowest.
void plain_unshuffle_bits(ConstBytes in, size_t width, Bytes scratch, Bytes out) {
    const size_t row_bytes = in.size() / width / 8;
    for (size_t byte = 0; byte < width; ++byte) {
        const ConstBytes rows = in.subspan(8 * byte * row_bytes);
        for (size_t column = 0; column < row_bytes; ++column) {
            uint64_t of_eight_elements = 0;
#pragma GCC unroll 8
            for (unsigned bit = 0; bit < 8; ++bit) {
                of_eight_elements |=
                    spread_bits[std::to_integer<size_t>(rows[bit * row_bytes + column])] << bit;
            }
            store(&scratch[8 * (byte * row_bytes + column)], of_eight_elements);
        }
    }
    plain_unshuffle(scratch, width, out);
}

void plain_undo_delta(const Filter& filter, Bytes elements) {
    const Bytes words = elements.first(elements.size() - elements.size() % filter.width);
    const auto distance = static_cast<size_t>(filter.distance);
    reverse_words(words, filter.big_endian ? filter.width : 1);
    for (Bytes rest = words; !rest.empty();) {
        const Bytes row = filter.block == 0
                              ? rest
                              : rest.first(std::min(std::ssize(rest), filter.block * filter.width));
        if (filter.width == 1) {
            add_to_earlier<uint8_t>(row, distance);
        } else if (filter.width == 2) {
            add_to_earlier<uint16_t>(row, distance);
        } else if (filter.width == 4) {
            add_to_earlier<uint32_t>(row, distance);
        } else {
            add_to_earlier<uint64_t>(row, distance);
        }
        rest = rest.subspan(row.size());
    }
    reverse_words(words, filter.big_endian ? filter.width : 1);
}

void plain_unpack_bits(ConstBytes in, Bytes out) {
    for (size_t n = 0; n < in.size(); ++n) { // the highest bit comes first
        store(&out[8 * n], __builtin_bswap64(spread_bits[std::to_integer<size_t>(in[n])]));
    }
}

} // namespace dicer
