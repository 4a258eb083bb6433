// A block's runs as the sequences of section 3.1.1.3.2 of RFC 8878. A run is a stretch of four-byte
// words that equal those a fixed distance before. The first states that distance, and the others
// repeat it, so a block owes nothing to the one before but its bytes.
#pragma once

#include "core/codec/zstd/fse.h"
#include "core/codec/zstd/headers.h"

#include <algorithm>
#include <array>

namespace dicer::zstd {

inline constexpr uint32_t word_bytes = 4;
inline constexpr uint32_t block_words = block_bytes / word_bytes;
inline constexpr uint32_t most_runs = block_words / 2;
// Short runs take at most 7 + 7 + 5 bits. The lengths' extra bits are fewer than their words.
inline constexpr uint32_t sequences_room = most_runs * 3 + 256;

// Run n covers the block's words from edges[2n] up to edges[2n + 1]. Runs do not touch.
struct Runs {
    const uint16_t* edges;
    uint32_t count;
    uint32_t distance; // in bytes
};

class SequenceWriter {
public:
    // Returns the end.
    DICER_HOST_DEVICE uint8_t* write(const Runs& runs, uint8_t* out) {
        if (runs.count >= 128) {
            *out++ = static_cast<uint8_t>(128 + runs.count / 256);
        }
        *out++ = static_cast<uint8_t>(runs.count);
        if (runs.count == 0) {
            return out;
        }
        build_tables(runs);
        constexpr uint8_t three_described_tables = 0b10'10'10'00;
        *out++ = three_described_tables;
        return put_runs(runs, matches_.describe(offsets_.describe(gaps_.describe(out))));
    }

private:
    // A length is a symbol, and as many of its own low bits.
    struct LengthCode {
        uint8_t symbol;
        uint8_t extra_bits;
    };

    static constexpr uint32_t length_accuracy = 7;
    static constexpr uint32_t offset_accuracy = 5;
    static constexpr uint32_t least_match = 3;
    static constexpr uint32_t repeated_offsets = 3;

    DICER_HOST_DEVICE static LengthCode code(uint32_t symbol, uint32_t extra_bits) {
        return {static_cast<uint8_t>(symbol), static_cast<uint8_t>(extra_bits)};
    }

    DICER_HOST_DEVICE static LengthCode gap_code(uint32_t bytes) {
        return bytes < 16   ? code(bytes, 0)
               : bytes < 24 ? code(8 + bytes / 2, 1)
               : bytes < 32 ? code(14 + bytes / 4, 2)
               : bytes < 48 ? code(18 + bytes / 8, 3)
               : bytes < 64 ? code(24, 4)
                            : code(19 + top_bit(bytes), top_bit(bytes));
    }

    DICER_HOST_DEVICE static LengthCode match_code(uint32_t surplus) {
        return surplus < 32    ? code(surplus, 0)
               : surplus < 40  ? code(16 + surplus / 2, 1)
               : surplus < 48  ? code(26 + surplus / 4, 2)
               : surplus < 64  ? code(32 + surplus / 8, 3)
               : surplus < 96  ? code(36 + surplus / 16, 4)
               : surplus < 128 ? code(42, 5)
                               : code(36 + top_bit(surplus), top_bit(surplus));
    }

    // The literals before a run.
    DICER_HOST_DEVICE static uint32_t gap_bytes(const Runs& runs, uint32_t n) {
        return (runs.edges[2 * n] - (n > 0 ? runs.edges[2 * n - 1] : 0U)) * word_bytes;
    }

    DICER_HOST_DEVICE static uint32_t match_surplus(const Runs& runs, uint32_t n) {
        return (runs.edges[2 * n + 1] - uint32_t{runs.edges[2 * n]}) * word_bytes - least_match;
    }

    // Lengths that have one class have one code. A look-up spares the branches, which no processor
    // could predict.
    static constexpr uint32_t class_count = 42;
    DICER_HOST_DEVICE static uint32_t class_of(uint32_t bytes) {
        return std::min(bytes / word_bytes, 25 + top_bit(bytes | 128U));
    }
    DICER_HOST_DEVICE static uint32_t shortest_in_class(uint32_t number) {
        return number < 32 ? number * word_bytes : 1U << (number - 25);
    }

    DICER_HOST_DEVICE static uint32_t offset_symbol(const Runs& runs, uint32_t n) {
        return n == 0 ? top_bit(runs.distance + repeated_offsets) : 0;
    }

    DICER_HOST_DEVICE void build_tables(const Runs& runs) {
        for (uint32_t number = 0; number < class_count; ++number) {
            gap_codes_[number] = gap_code(shortest_in_class(number));
            match_codes_[number] = match_code(shortest_in_class(number) + word_bytes - least_match);
        }
        FseCounts gaps{};
        FseCounts matches{};
        for (uint32_t n = 0; n < runs.count; ++n) {
            ++gaps[gap_codes_[class_of(gap_bytes(runs, n))].symbol];
            ++matches[match_codes_[class_of(match_surplus(runs, n))].symbol];
        }
        FseCounts offsets{runs.count - 1};
        offsets[offset_symbol(runs, 0)] = 1;
        gaps_.build(gaps, length_accuracy);
        matches_.build(matches, length_accuracy);
        offsets_.build(offsets, offset_accuracy);
    }

    DICER_HOST_DEVICE uint8_t* put_runs(const Runs& runs, uint8_t* out) const {
        BitWriter bits(out);
        uint32_t gap_state = 0;
        uint32_t match_state = 0;
        uint32_t offset_state = 0;
        for (uint32_t n = runs.count; n-- > 0;) {
            const uint32_t gap = gap_bytes(runs, n);
            const uint32_t surplus = match_surplus(runs, n);
            const LengthCode of_gap = gap_codes_[class_of(gap)];
            const LengthCode of_match = match_codes_[class_of(surplus)];
            if (n == runs.count - 1) {
                offset_state = offsets_.first_state(offset_symbol(runs, n));
                match_state = matches_.first_state(of_match.symbol);
                gap_state = gaps_.first_state(of_gap.symbol);
            } else {
                offset_state = offsets_.next_state(offset_state, offset_symbol(runs, n), bits);
                match_state = matches_.next_state(match_state, of_match.symbol, bits);
                gap_state = gaps_.next_state(gap_state, of_gap.symbol, bits);
            }
            bits.add_low_bits(gap, of_gap.extra_bits);
            bits.add_low_bits(surplus, of_match.extra_bits);
            bits.flush();
        }
        bits.add_low_bits(runs.distance + repeated_offsets, offset_symbol(runs, 0));
        matches_.put_state(match_state, bits);
        offsets_.put_state(offset_state, bits);
        gaps_.put_state(gap_state, bits);
        return bits.finish_with_mark();
    }

    std::array<LengthCode, class_count> gap_codes_;
    std::array<LengthCode, class_count> match_codes_;
    FseTable gaps_;
    FseTable matches_;
    FseTable offsets_;
};

} // namespace dicer::zstd
