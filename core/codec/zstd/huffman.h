// Huffman codes for literals, as in section 4.2 of RFC 8878.
#pragma once

#include "core/codec/zstd/fse.h"

#include <array>

namespace dicer::zstd {

inline constexpr uint32_t longest_code = 11;
// With the room that a BitWriter needs after it.
inline constexpr uint32_t code_description_room = 256;

// Sorts symbols by their counts, with no ties.
DICER_HOST_DEVICE inline uint32_t symbol_key(uint32_t symbol, uint32_t count) {
    return count << 8U | symbol;
}

class HuffmanCode {
public:
    std::array<uint16_t, 256> codes;
    std::array<uint8_t, 256> lengths; // 0 for a symbol that does not occur

    // `keys` are the rising `symbol_key`s of at least two symbols, whose counts are not 0.
    DICER_HOST_DEVICE void build(const uint32_t* keys, uint32_t count) {
        LeafCounts leaves = leaves_by_depth(keys, count);
        limit_depth(leaves);
        assign_codes(keys, leaves);
    }

    // Writes the code as a decoder needs it. Returns the end, or null if the format has no room.
    DICER_HOST_DEVICE uint8_t* describe(uint8_t* out) {
        if (last_symbol_ <= most_listed_weights) {
            *out++ = static_cast<uint8_t>(127 + last_symbol_);
            for (uint32_t symbol = 0; symbol < last_symbol_; symbol += 2) {
                *out++ = static_cast<uint8_t>(weight(symbol) << 4U | weight(symbol + 1));
            }
            return out;
        }
        uint8_t* end = compress_weights(out + 1);
        *out = static_cast<uint8_t>(end - out - 1);
        return end - out <= 128 ? end : nullptr;
    }

private:
    // A block's counts cannot make a deeper tree: that would take Fibonacci's 33rd number.
    using LeafCounts = std::array<uint32_t, 32>;
    static constexpr uint32_t most_listed_weights = 32; // more are shorter if compressed
    static constexpr uint32_t weight_accuracy = 6;

    // Leaves and merged nodes both come in rising order, so the two lightest are at their heads.
    DICER_HOST_DEVICE LeafCounts leaves_by_depth(const uint32_t* keys, uint32_t count) {
        const uint32_t root = count - 2;
        uint32_t leaf = 0;
        uint32_t unmerged = 0;
        for (uint32_t node = 0; node <= root; ++node) {
            uint32_t sum = 0;
            for (int child = 0; child < 2; ++child) {
                if (leaf < count && (unmerged == node || keys[leaf] >> 8U <= sums_[unmerged])) {
                    sum += keys[leaf++] >> 8U;
                } else {
                    sum += sums_[unmerged];
                    parents_[unmerged++] = static_cast<uint8_t>(node);
                }
            }
            sums_[node] = sum;
        }
        // From the root down, each node turns one leaf of its depth into two below it.
        LeafCounts leaves{0, 2};
        depths_[root] = 0;
        for (uint32_t node = root; node-- > 0;) {
            const uint32_t depth = depths_[parents_[node]] + 1U;
            depths_[node] = static_cast<uint8_t>(depth);
            --leaves[depth];
            leaves[depth + 1] += 2;
        }
        return leaves;
    }

    // Of two leaves that are too deep, one takes their parent's place, and the other pairs up with
    // the deepest leaf that lies higher.
    DICER_HOST_DEVICE static void limit_depth(LeafCounts& leaves) {
        for (auto depth = static_cast<uint32_t>(leaves.size()) - 1; depth > longest_code; --depth) {
            while (leaves[depth] > 0) {
                uint32_t higher = depth - 2;
                while (leaves[higher] == 0) {
                    --higher;
                }
                leaves[depth] -= 2;
                ++leaves[depth - 1];
                --leaves[higher];
                leaves[higher + 1] += 2;
            }
        }
    }

    // The longest codes have the lowest values, and those of one length go in their symbols' order.
    DICER_HOST_DEVICE void assign_codes(const uint32_t* keys, const LeafCounts& leaves) {
        std::array<uint16_t, longest_code + 1> next_code{};
        lengths = {};
        longest_ = 0;
        uint32_t value = 0;
        for (uint32_t length = longest_code; length > 0; --length) {
            next_code[length] = static_cast<uint16_t>(value);
            value = (value + leaves[length]) / 2;
            longest_ = longest_ == 0 && leaves[length] > 0 ? length : longest_;
            for (uint32_t n = 0; n < leaves[length]; ++n) {
                lengths[*keys++ % 256] = static_cast<uint8_t>(length);
            }
        }
        codes = {};
        for (uint32_t symbol = 0; symbol < 256; ++symbol) {
            if (lengths[symbol] > 0) {
                codes[symbol] = next_code[lengths[symbol]]++;
                last_symbol_ = symbol;
            }
        }
    }

    // The last symbol's weight is not written, since it follows from the others.
    DICER_HOST_DEVICE uint32_t weight(uint32_t symbol) const {
        return symbol < last_symbol_ && lengths[symbol] > 0 ? longest_ + 1 - lengths[symbol] : 0;
    }

    // Even and odd symbols have a state each.
    DICER_HOST_DEVICE uint8_t* compress_weights(uint8_t* out) {
        FseCounts counts{};
        for (uint32_t symbol = 0; symbol < last_symbol_; ++symbol) {
            ++counts[weight(symbol)];
        }
        weights_.build(counts, weight_accuracy);
        BitWriter bits(weights_.describe(out));
        uint32_t symbol = last_symbol_ - 2;
        uint32_t later = weights_.first_state(weight(symbol + 1));
        uint32_t earlier = weights_.first_state(weight(symbol));
        while (symbol-- > 0) {
            const uint32_t state = weights_.next_state(later, weight(symbol), bits);
            later = earlier;
            earlier = state;
            bits.flush();
        }
        weights_.put_state(later, bits);
        weights_.put_state(earlier, bits);
        return bits.finish_with_mark();
    }

    uint32_t longest_;
    uint32_t last_symbol_;
    std::array<uint32_t, 255> sums_;
    std::array<uint8_t, 255> parents_;
    std::array<uint8_t, 255> depths_;
    FseTable weights_;
};

} // namespace dicer::zstd
