// JPEG's entropy coding (ITU-T T.81, annexes C and F).
#pragma once

#include "core/array/shape.h"

#include <array>
#include <cstdint>
#include <vector>

namespace dicer {

struct HuffmanTable {
    static constexpr int quick_bits = 9;

    struct Code {
        uint8_t length = 0; // 0 where the code is longer than `quick_bits`
        uint8_t symbol = 0;
    };
    std::array<Code, 1 << quick_bits> quick{};
    // For each length: one past its last code, and what turns a code into an index of `symbols`.
    std::array<int32_t, 17> end{};
    std::array<int32_t, 17> offset{};
    std::vector<uint8_t> symbols;
};

// Takes the counts and the symbols off the front of `bytes`.
HuffmanTable take_huffman_table(ConstBytes& bytes);

// The data of one scan.
class JpegBits {
public:
    explicit JpegBits(ConstBytes data) : data_(data) {}

    int symbol(const HuffmanTable& table) {
        if (count_ < 32) { // enough for the symbol, and for the number after it
            fill();
        }
        HuffmanTable::Code code = table.quick[bits_ >> (64 - HuffmanTable::quick_bits)];
        if (code.length == 0) {
            code = long_code(table);
        }
        drop(code.length);
        return code.symbol;
    }

    // The signed number of `size` bits, at most 15, that follows a symbol.
    int32_t number(int size) {
        if (size == 0) {
            return 0;
        }
        const auto value = static_cast<int32_t>(bits_ >> (64 - size));
        drop(size);
        return value >> (size - 1) == 0 ? value - (1 << size) + 1 : value;
    }

    // Passes the marker that ends restart interval `interval`.
    void restart(int64_t interval);
    // Ends the data, and returns what follows it.
    ConstBytes finish();

private:
    void fill();
    HuffmanTable::Code long_code(const HuffmanTable& table) const;
    [[noreturn]] static void ran_out();
    void drop(int size) {
        if (size > count_) {
            ran_out();
        }
        bits_ <<= size;
        count_ -= size;
    }

    ConstBytes data_;
    size_t next_ = 0;
    uint64_t bits_ = 0; // the next bit is the highest
    int count_ = 0;
};

} // namespace dicer
