// How a block's literals are stored, once they have been counted.
#pragma once

#include "core/codec/zstd/huffman.h"
#include "core/codec/zstd/sampling.h"

#include <array>

namespace dicer::zstd {

using SymbolCounts = std::array<uint32_t, 256>;

struct LiteralCode {
    // As they are, or as the one byte that they all equal.
    DICER_HOST_DEVICE void choose_plain(Storing how, uint32_t literal_count) {
        const uint8_t length = how == Storing::raw ? 8 : 0;
        storing = how;
        bits = length * literal_count;
        for (uint8_t& cost : huffman.lengths) {
            cost = length;
        }
    }

    // `keys` are the rising `symbol_key`s of the `used` symbols whose counts are not 0.
    DICER_HOST_DEVICE void choose(const SymbolCounts& counts, const uint32_t* keys, uint32_t used,
                                  uint32_t literal_count) {
        if (used == 1) {
            return choose_plain(Storing::one_byte, literal_count);
        }
        huffman.build(keys, used);
        uint32_t total = 0;
        uint32_t cost = 0;
        for (uint32_t symbol = 0; symbol < 256; ++symbol) {
            total += counts[symbol];
            cost += counts[symbol] * huffman.lengths[symbol];
        }
        const uint8_t* end =
            is_worth_coding(total, cost) ? huffman.describe(description.data()) : nullptr;
        if (end == nullptr) {
            return choose_plain(Storing::raw, literal_count);
        }
        storing = Storing::compressed;
        bits = static_cast<uint32_t>(uint64_t{cost} * literal_count / total);
        description_bytes = static_cast<uint32_t>(end - description.data());
    }

    Storing storing;
    uint32_t bits;       // about what all the literals take
    HuffmanCode huffman; // its lengths are what each symbol costs, however they are stored
    std::array<uint8_t, code_description_room> description;
    uint32_t description_bytes;
};

} // namespace dicer::zstd
