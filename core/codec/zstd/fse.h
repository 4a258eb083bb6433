// Finite state entropy, as in section 4.1 of RFC 8878.
#pragma once

#include "core/codec/zstd/bit_writer.h"

#include <array>

namespace dicer::zstd {

inline constexpr uint32_t fse_symbols = 53; // the match lengths have the most
inline constexpr uint32_t most_fse_accuracy = 7;

using FseCounts = std::array<uint32_t, fse_symbols>;

class FseTable {
public:
    // Shares out 2^accuracy states by `counts`, of which at least one and fewer than half that many
    // are not 0.
    DICER_HOST_DEVICE void build(const FseCounts& counts, uint32_t accuracy) {
        accuracy_ = accuracy;
        share_states(counts);
        spread_states();
    }

    // Writes the table as a decoder needs it, and returns the end.
    DICER_HOST_DEVICE uint8_t* describe(uint8_t* out) const {
        BitWriter bits(out);
        bits.add(accuracy_ - 5, 4);
        uint32_t symbol = 0;
        for (uint32_t left = state_count(); left > 0;) {
            const uint32_t share = shares_[symbol++];
            put_share(share, left, bits);
            left -= share;
            if (share == 0) {
                symbol = put_further_zeros(symbol, bits);
            }
        }
        return bits.finish();
    }

    // Symbols are coded last to first. This is the state for the last, which costs no bits. It is
    // one that a decoder needs bits to leave, by which it sees where Huffman's weights end.
    DICER_HOST_DEVICE uint32_t first_state(uint32_t symbol) const {
        return states_[steps_[symbol].first];
    }

    // Adds at most `accuracy` bits.
    DICER_HOST_DEVICE uint32_t next_state(uint32_t state, uint32_t symbol, BitWriter& bits) const {
        const Step step = steps_[symbol];
        const uint32_t count = (state + step.bit_count_bias) >> 16U;
        bits.add_low_bits(state, count);
        return states_[(state >> count) + step.first - step.share];
    }

    DICER_HOST_DEVICE void put_state(uint32_t state, BitWriter& bits) const {
        bits.add_low_bits(state, accuracy_);
    }

private:
    struct Step {
        uint32_t bit_count_bias; // added to a state, its top half is the number of bits to write
        uint16_t first;          // of the symbol's entries in `states_`
        uint16_t share;
    };

    DICER_HOST_DEVICE uint32_t state_count() const { return 1U << accuracy_; }

    DICER_HOST_DEVICE void share_states(const FseCounts& counts) {
        uint32_t total = 0;
        uint32_t used = 0;
        uint32_t commonest = 0;
        for (uint32_t symbol = 0; symbol < fse_symbols; ++symbol) {
            total += counts[symbol];
            used += counts[symbol] > 0 ? 1 : 0;
            commonest = counts[symbol] > counts[commonest] ? symbol : commonest;
        }
        // Each symbol gets one state, and the rest go by running totals, which lose none to
        // rounding.
        const uint32_t spare = state_count() - used;
        uint32_t counted = 0;
        uint32_t given = 0;
        for (uint32_t symbol = 0; symbol < fse_symbols; ++symbol) {
            shares_[symbol] = 0;
            if (counts[symbol] > 0) {
                counted += counts[symbol];
                const uint32_t due = (counted * spare + total / 2) / total;
                shares_[symbol] = static_cast<uint8_t>(1 + due - given);
                given = due;
            }
        }
        if (used == 1) { // the format wants two
            --shares_[commonest];
            shares_[commonest == 0 ? 1 : 0] = 1;
        }
    }

    DICER_HOST_DEVICE void spread_states() {
        const uint32_t size = state_count();
        const uint32_t stride = size / 2 + size / 8 + 3;
        std::array<uint8_t, 1U << most_fse_accuracy> symbol_of;
        std::array<uint8_t, fse_symbols> next;
        uint32_t cell = 0;
        uint32_t first = 0;
        for (uint32_t symbol = 0; symbol < fse_symbols; ++symbol) {
            const uint32_t share = shares_[symbol];
            const uint32_t most_bits = accuracy_ - (share > 1 ? top_bit(share - 1) : 0);
            steps_[symbol] = {(most_bits << 16U) - (share << most_bits),
                              static_cast<uint16_t>(first), static_cast<uint16_t>(share)};
            next[symbol] = static_cast<uint8_t>(first);
            first += share;
            for (uint32_t n = 0; n < share; ++n) {
                symbol_of[cell] = static_cast<uint8_t>(symbol);
                cell = (cell + stride) & (size - 1);
            }
        }
        for (cell = 0; cell < size; ++cell) {
            states_[next[symbol_of[cell]]++] = static_cast<uint8_t>(size + cell);
        }
    }

    // Small values take one bit less, as far as the values that cannot occur leave room.
    DICER_HOST_DEVICE static void put_share(uint32_t share, uint32_t left, BitWriter& bits) {
        const uint32_t value = share + 1;
        const uint32_t width = top_bit(left + 1) + 1;
        const uint32_t unused = (1U << width) - 2 - left;
        if (value < unused) {
            bits.add(value, width - 1);
        } else {
            bits.add(value < 1U << (width - 1) ? value : value + unused, width);
        }
        bits.flush();
    }

    // Returns the next symbol that has a share.
    DICER_HOST_DEVICE uint32_t put_further_zeros(uint32_t symbol, BitWriter& bits) const {
        uint32_t zeros = 0;
        for (; shares_[symbol] == 0; ++symbol) {
            if (++zeros == 3) {
                bits.add(3, 2);
                zeros = 0;
            }
        }
        bits.add(zeros, 2);
        bits.flush();
        return symbol;
    }

    uint32_t accuracy_;
    std::array<uint8_t, fse_symbols> shares_;
    std::array<Step, fse_symbols> steps_;
    std::array<uint8_t, 1U << most_fse_accuracy> states_;
};

} // namespace dicer::zstd
