#include "core/codec/zstd/literals.h"

#include <algorithm>
#include <numeric>

namespace dicer::zstd {
namespace {

SymbolCounts sampled_counts(std::span<const uint8_t> literals) {
    // Several tables, so that a repeated symbol does not wait for its own last count.
    std::array<std::array<uint16_t, 256>, 4> parts{};
    const CountedLines lines(static_cast<uint32_t>(literals.size()));
    for (uint32_t line = 0; line < lines.count; ++line) {
        const uint8_t* symbols = &literals[lines.start(line)];
#pragma GCC unroll 32
        for (uint32_t n = 0; n < line_bytes; ++n) {
            ++parts[n % parts.size()][symbols[n]];
        }
    }
    SymbolCounts counts;
    for (size_t symbol = 0; symbol < counts.size(); ++symbol) {
        counts[symbol] = parts[0][symbol] + parts[1][symbol] + parts[2][symbol] + parts[3][symbol];
    }
    return counts;
}

bool are_even(const SymbolCounts& counts) {
    return is_noise(std::reduce(counts.begin(), counts.end()),
                    std::inner_product(counts.begin(), counts.end(), counts.begin(), 0U));
}

// The keys are in their symbols' order, so it takes two stable passes over their counts' digits.
// A comparing sort would mispredict a branch for most keys.
void sort_keys(std::span<uint32_t> keys) {
    constexpr uint32_t digit_bits = 7;
    static_assert(most_counted_literals < 1U << (2 * digit_bits));
    std::array<uint32_t, 256> scratch;
    std::span<uint32_t> other(scratch.data(), keys.size());
    for (const uint32_t shift : {8U, 8 + digit_bits}) {
        std::array<uint16_t, 1U << digit_bits> places{};
        for (const uint32_t key : keys) {
            ++places[(key >> shift) % places.size()];
        }
        std::exclusive_scan(places.begin(), places.end(), places.begin(), uint16_t{0});
        for (const uint32_t key : keys) {
            other[places[(key >> shift) % places.size()]++] = key;
        }
        std::swap(keys, other);
    }
}

} // namespace

void LiteralWriter::choose_code() {
    const auto count = static_cast<uint32_t>(literals_.size());
    if (count < least_coded_literals) {
        return code_.choose_plain(Storing::raw, count);
    }
    SymbolCounts counts = sampled_counts(literals_);
    if (are_even(counts)) {
        return code_.choose_plain(Storing::raw, count);
    }
    count_missed_symbols(literals_, counts);
    std::array<uint32_t, 256> keys;
    uint32_t used = 0;
    for (uint32_t symbol = 0; symbol < 256; ++symbol) {
        keys[used] = symbol_key(symbol, counts[symbol]);
        used += counts[symbol] > 0 ? 1 : 0;
    }
    sort_keys({keys.data(), used});
    code_.choose(counts, keys.data(), used, count);
}

uint32_t LiteralWriter::prepare(std::span<const uint8_t> literals) {
    literals_ = literals;
    choose_code();
    return code_.bits;
}

uint8_t* LiteralWriter::write(uint8_t* out) const {
    if (storing() != Storing::compressed) {
        return std::copy_n(literals_.data(), storing() == Storing::raw ? literals_.size() : 1,
                           put_plain_literals_header(out, storing(), literals_.size()));
    }
    uint8_t* start = out + coded_literals_header_bytes;
    uint8_t* end =
        write_streams(literals_, code_.huffman,
                      std::copy_n(code_.description.data(), code_.description_bytes, start));
    put_coded_literals_header(out, literals_.size(), end - start);
    return end;
}

} // namespace dicer::zstd
