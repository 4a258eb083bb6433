#include "core/codec/pictures/jpeg_huffman.h"

#include "core/array/error.h"
#include "core/codec/pictures/samples.h"

#include <algorithm>

namespace dicer {

HuffmanTable take_huffman_table(ConstBytes& bytes) {
    constexpr int longest = 16;
    HuffmanTable table;
    int32_t code = 0;
    for (int length = 1; length <= longest; ++length, code *= 2) {
        table.offset[length] = static_cast<int32_t>(table.symbols.size()) - code;
        for (int64_t left = big_endian_at(bytes, length - 1, 1); left > 0; --left, ++code) {
            if (code >> length != 0) {
                damaged("a JPEG stream has an impossible Huffman table");
            }
            const auto symbol =
                static_cast<uint8_t>(big_endian_at(bytes, longest + table.symbols.size(), 1));
            table.symbols.push_back(symbol);
            if (const int spare = HuffmanTable::quick_bits - length; spare >= 0) {
                std::fill_n(
                    table.quick.begin() + (code << spare), 1 << spare,
                    HuffmanTable::Code{.length = static_cast<uint8_t>(length), .symbol = symbol});
            }
        }
        table.end[length] = code;
    }
    bytes = bytes.subspan(longest + table.symbols.size());
    return table;
}

void JpegBits::fill() {
    while (count_ <= 56 && next_ < data_.size()) {
        const auto byte = std::to_integer<uint64_t>(data_[next_]);
        if (byte == 0xFF) { // data only if a zero follows, and otherwise a marker
            if (next_ + 1 == data_.size() || data_[next_ + 1] != std::byte{0}) {
                return;
            }
            ++next_;
        }
        ++next_;
        bits_ |= byte << (56 - count_);
        count_ += 8;
    }
}

HuffmanTable::Code JpegBits::long_code(const HuffmanTable& table) const {
    for (size_t length = HuffmanTable::quick_bits + 1; length < table.end.size(); ++length) {
        const auto code = static_cast<int32_t>(bits_ >> (64 - length));
        if (code < table.end[length]) {
            return {.length = static_cast<uint8_t>(length),
                    .symbol = table.symbols[code + table.offset[length]]};
        }
    }
    damaged("a JPEG stream has a code that is not in its Huffman table");
}

void JpegBits::ran_out() { damaged("a JPEG stream ends before its picture does"); }

ConstBytes JpegBits::finish() {
    fill();
    // Some writers pad with a whole byte or two. More means that the codes fell out of step.
    constexpr int most_padding_bits = 23;
    if (count_ > most_padding_bits) {
        damaged("a JPEG scan has more data than its picture takes");
    }
    bits_ = 0;
    count_ = 0;
    return data_.subspan(next_);
}

void JpegBits::restart(int64_t interval) {
    const ConstBytes rest = finish();
    size_t at = 0;
    while (at < rest.size() && rest[at] == std::byte{0xFF}) {
        ++at;
    }
    if (at == rest.size() || std::to_integer<int64_t>(rest[at]) != 0xD0 + interval % 8) {
        damaged("a JPEG stream lacks a restart marker");
    }
    next_ += at + 1;
}

} // namespace dicer
